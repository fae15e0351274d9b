import { codeOf, LongreinError, messageOf } from "../../protocol/errors.js";
import { paint, printable, visible } from "./text.js";

/** A line of the result. */
export function print(line: string): void {
  process.stdout.write(`${line}\n`);
}

export function printJson(value: unknown): void {
  print(visible(JSON.stringify(value)));
}

/** A line of progress or advice. */
export function note(line: string): void {
  process.stderr.write(`${line}\n`);
}

export function warn(message: string): void {
  note(`${paint("yellow", "warning:")} ${printable(message)}`);
}

/** Only a fault in Longrein itself, which neither it nor the system can name, gets a stack trace. */
export function reportError(error: unknown): void {
  const expected = error instanceof LongreinError || codeOf(error) !== undefined;
  const text = !expected && error instanceof Error && error.stack ? error.stack : messageOf(error);
  note(`${paint("red", "error:")} ${printable(text)}`);
}
