// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colour codes begin with one
const COLOUR_CODES = /\u001b\[[\d;?]*[A-Za-z]/g;

/** A command's output without its colours, and with only the last state of a line that redraws itself. */
export function plainOutput(output: string): string {
  const lines = output.replace(COLOUR_CODES, "").split("\n");
  return lines
    .map((line) => line.split("\r").findLast(Boolean) ?? "")
    .join("\n")
    .trimEnd();
}
