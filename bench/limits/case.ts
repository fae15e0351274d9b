import { messageOf } from "../../src/protocol/errors.js";
import type { Probes } from "./probes.js";
import type { Files } from "./zip.js";

/** A limit's name, a size just under it, one far over it, what the refusal must say, and how to try a size. */
export type Case = [string, number, number, RegExp, (size: number, via: Probes) => Promise<string>];

export const KiB = 1024;
export const MiB = 1024 ** 2;
export const x = (length: number): string => "x".repeat(length);
export const times = <T>(count: number, make: (i: number) => T): T[] =>
  Array.from({ length: count }, (_, i) => make(i));
export const files = (count: number, make: (i: number) => [string, string | Buffer]): Files =>
  Object.fromEntries(times(count, make));
export const name = (): string => `a${crypto.randomUUID().slice(0, 8)}`;
export const answerOf = (text: string): Record<string, string> => JSON.parse(text.slice(4));
export const nested = (depth: number): string => "[".repeat(depth) + "]".repeat(depth);
export const objects = (count: number): string => `[${"{},".repeat(count - 1)}{}]`;

/** The answer for a limit that cuts without a word. */
export const kept = (count: number, of: number): string => (count === of ? "200" : `Kept ${count}.`);

/** The answer of code that is called with no server. */
export async function directly(call: () => unknown): Promise<string> {
  try {
    await call();
    return "200";
  } catch (error) {
    return messageOf(error);
  }
}

/** Repeats a request until it is refused. */
export async function repeat(count: number, ask: (i: number) => Promise<string>): Promise<string> {
  let answer = "200";
  for (let i = 0; i < count && answer.startsWith("2"); i++) answer = await ask(i);
  return answer;
}
