export const MAX_INLINE_COMMANDS = 50;
const MAX_FILLED_LENGTH = 2_000_000;

const INLINE_SHELL = /^ *```! *\n((?:(?!\n *```! *\n)[\s\S])*?)\n *``` *$|(?<=^|\s)!`([^`\n]+)`/gm;

export function countInlineShell(body: string): number {
  return [...body.matchAll(INLINE_SHELL)].length;
}

/** A text can ask for its arguments thousands of times. Past what any model could read, the places stay as `written`. */
export function argumentMeter(): (value: string, written: string) => string {
  let room = MAX_FILLED_LENGTH;
  return (value, written) => {
    room -= value.length;
    return room >= 0 ? value : written;
  };
}

/**
 * Parts a command's or a skill's text from its inline shell, to which the text then refers by number. `fill` puts in the
 * arguments afterwards, so that none can add any. Shell past the limit stays text.
 */
export function takeInlineShell(body: string, fill: (text: string) => string): { text: string; shell: string[] } {
  const shell: string[] = [];
  const text = body.replace(INLINE_SHELL, (written, block: string | undefined, line: string | undefined) => {
    if (shell.length === MAX_INLINE_COMMANDS) return written;
    shell.push(fill(block ?? line ?? ""));
    return `[the output of shell command ${shell.length}]`;
  });
  return { text: fill(text), shell };
}

/** It holds also where nothing can make the calls in the model's place, as on Bedrock, or after a crash just before them. */
export function noteOnShell(shell: readonly string[]): string {
  const list = shell.map((command, index) => `${index + 1}. ${command}`).join("\n");
  return list && `Its shell commands are the Bash calls that follow. Make any that does not follow yourself:\n${list}`;
}

export function callsOfShell(shell: readonly string[]): { name: string; input: { command: string } }[] {
  return shell.map((command) => ({ name: "Bash", input: { command } }));
}
