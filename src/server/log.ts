import { type Logger, pino } from "pino";
import { codeOf, isRecord, LongreinError, messageOf } from "../protocol/errors.js";
import { TOKEN_PATTERN } from "../protocol/tokens.js";
import { redactor } from "../runtime/redact.js";
import { readText } from "../runtime/settings/environment.js";
import { settingsError } from "../runtime/settings/source.js";
import type { Settings } from "../runtime/settings/types.js";

export type Log = Logger;

const LEVELS = ["debug", "info", "warn", "error", "silent"] as const;
const FORMATS = ["json", "text"] as const;
const MAX_CAUSES = 5;
const PASSWORD_IN_URL = /(:\/\/[^\s"/:@]*:)[^\s"/]+@/g;

interface Destination {
  isTTY?: boolean;
  write(line: string): unknown;
}

/** One JSON object a line, or text where a person is reading. Secrets are taken out of the finished line. */
export function createLog(settings: Settings, destination: Destination = process.stderr): Log {
  const level = choice(settings, "LONGREIN_LOG_LEVEL", LEVELS) ?? "info";
  const format = choice(settings, "LONGREIN_LOG_FORMAT", FORMATS) ?? (destination.isTTY ? "text" : "json");
  const redact = redactor(settings);
  const write = (line: string): void => {
    const json = redact(line).replace(TOKEN_PATTERN, "[redacted]").replace(PASSWORD_IN_URL, "$1[redacted]@");
    destination.write(format === "json" ? json : asText(JSON.parse(json)));
  };
  const formatters = { level: (label: string): object => ({ level: label }) };
  return pino({ level, formatters, timestamp: pino.stdTimeFunctions.isoTime }, { write });
}

/** Logs an error's message, code and stack, and none of its other members, which may hold a query or a request. */
export function faultReporter(log: Log): (error: unknown, about?: { runId?: string }) => void {
  return (error, about) => {
    const chain = [error];
    for (let last = error; last instanceof Error && last.cause && chain.length <= MAX_CAUSES; last = last.cause) {
      chain.push(last.cause);
    }
    const root = chain.at(-1);
    const isForeseen = error instanceof LongreinError || codeOf(error) !== undefined;
    const stack = !isForeseen && root instanceof Error ? root.stack : undefined;
    const cause = chain.slice(1).map(messageOf).join(": ") || undefined;
    log.error({ runId: about?.runId, code: codeOf(error), cause, stack }, "%s", messageOf(error));
  };
}

function choice<T extends string>({ env }: Settings, name: string, choices: readonly T[]): T | undefined {
  const given = readText(env, name);
  const found = choices.find((each) => each === given?.toLowerCase());
  if (given === undefined || found) return found;
  throw settingsError(`${name} must be one of ${choices.join(", ")}, not "${given}".`);
}

function asText(entry: unknown): string {
  const { time, level, msg, stack, pid: _pid, hostname: _hostname, ...facts } = isRecord(entry) ? entry : {};
  const clock = new Date(String(time)).toTimeString().slice(0, 8);
  const pairs = Object.entries(facts).map(([name, value]) => {
    const isWord = typeof value === "string" && /^[\w./:-]+$/.test(value);
    return `${name}=${isWord ? value : JSON.stringify(value)}`;
  });
  const line = [clock, String(level).padEnd(5), msg, ...pairs].join(" ");
  // A message can quote a model or a program, and a terminal would obey their control characters.
  return `${stack ? `${line}\n${stack}` : line}\n`.replace(/[^\P{Cc}\n]/gu, " ");
}
