import { InvalidArgumentError } from "commander";

export function dollars(text: string): number {
  const amount = Number(text);
  if (amount > 0 && Number.isFinite(amount)) return amount;
  throw new InvalidArgumentError("Give a number of US dollars above 0, such as 2.5.");
}

const SECONDS_IN: Readonly<Record<string, number>> = { "": 1, s: 1, m: 60, h: 3600 };
const MAX_SECONDS = 7 * 86_400;

export function seconds(text: string): number {
  const [, number, unit = ""] = /^(\d+(?:\.\d+)?) ?([smh]?)$/.exec(text.trim().toLowerCase()) ?? [];
  const amount = Number(number) * (SECONDS_IN[unit] ?? 0);
  if (amount > 0 && amount <= MAX_SECONDS) return amount;
  throw new InvalidArgumentError("Give seconds, or a time such as 90s, 10m or 2h, of up to a week.");
}
