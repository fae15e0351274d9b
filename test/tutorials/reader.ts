import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { stripVTControlCharacters } from "node:util";
import { expect, onTestFinished } from "vitest";
import { CLI, startProcess } from "../support/cli.js";
import { cleanEnv } from "../support/engine.js";
import { INIT, shell } from "../support/git.js";
import { findProgram } from "../support/programs.js";
import { calls } from "../support/runtime.js";
import { folderOnTheMachine, writeFiles } from "../support/scratch.js";

export const CLONE = fileURLToPath(new URL("../..", import.meta.url));
export const python = findProgram("python3");

const IN_TERMINAL = "import pty; pty.spawn(['env', 'PS1=<status $? in $PWD>', 'bash', '--norc', '--noediting', '+H'])";
const PROMPT = /<status (\d+) in (.*)>$/;
const ERASED = /^[^\n]*\r.\[2K/gm;
const ID = "[0-9a-f-]{36}";

/** What a model does about the sample's failing test. */
export const REPAIR = [
  calls("Bash", { command: "npm test" }),
  calls("Read", { file_path: "cart.js" }),
  calls("Edit", { file_path: "cart.js", old_string: "priceCents, 0", new_string: "priceCents * item.quantity, 0" }),
  calls("Bash", { command: "npm test" }),
  "The total left out the quantity. All the tests pass now.",
];

/** The environment of someone who has installed Longrein, and has the sample at ~/code/shop. The page sets the key. */
export function readersMachine({ ANTHROPIC_API_KEY, ...model }: Record<string, string>) {
  const HOME = folderOnTheMachine();
  mkdirSync(join(HOME, "bin"));
  symlinkSync(CLI, join(HOME, "bin/longrein"));
  shell(HOME, `mkdir code; cp -r '${CLONE}/demo/sample' code/shop; cd code/shop; ${INIT}`);
  return cleanEnv({ ...model, HOME, PATH: `${HOME}/bin:${process.env.PATH}`, npm_config_update_notifier: "false" });
}

/** A shell in a real pseudo-terminal. */
export async function openTerminal(env: Record<string, string>) {
  const options = { cwd: env.HOME, env: { ...env, TERM: "xterm" } };
  const { output, type } = startProcess(python, ["-c", IN_TERMINAL], options);
  let start = 0;
  const screen = () => stripVTControlCharacters(output.stdout.slice(start).replace(ERASED, "")).replaceAll("\r", "");
  const terminal = {
    home: env.HOME,
    cwd: env.HOME,
    type,
    screen,
    begin(command: string) {
      start = output.stdout.length;
      type(`${command}\n`);
    },
    /** Waits for the prompt, and gives the exit status. */
    async ended() {
      await expect.poll(screen, { timeout: 80_000 }).toMatch(PROMPT);
      const [, status, cwd] = PROMPT.exec(screen());
      terminal.cwd = cwd;
      return Number(status);
    },
    /** Ctrl-C. */
    async interrupt() {
      if (!PROMPT.test(screen())) type("\x03");
      return terminal.ended();
    },
  };
  onTestFinished(async () => void (await terminal.interrupt()));
  await terminal.ended();
  terminal.begin("stty -echo cols 200 rows 50");
  await terminal.ended();
  return terminal;
}

type Terminal = Awaited<ReturnType<typeof openTerminal>>;

/**
 * Follows a page's code blocks in order, and fails the test if any is left over. A block that begins with a path in a
 * comment is a file to save, `sh` is commands, and `text` is lines that they print, where `…` stands for anything.
 * THREAD and APPROVAL are ids, which are read from the output and put into later commands.
 */
export function readTutorial(name: string, standIns: Record<string, string | number> = {}) {
  const page = Object.entries(standIns).reduce(
    (text, [real, standIn]) => text.replaceAll(real, `${standIn}`),
    readFileSync(join(CLONE, "docs", name), "utf8"),
  );
  const blocks = [...page.matchAll(/^```(\w+)\n(.*?)^```/gms)].map(([, kind, text]) => ({ kind, text }));
  const ids: Record<string, string> = {};
  onTestFinished(({ task }) => {
    if (task.result?.state !== "fail") expect(blocks, "blocks that were not followed").toEqual([]);
  });

  function take(kind: string, words = "") {
    expect(blocks[0]).toEqual({ kind, text: expect.stringContaining(words) });
    return blocks.shift().text.trimEnd().split("\n");
  }

  function saveFiles({ home, cwd }: Terminal) {
    while (!["sh", "text"].includes(blocks[0].kind)) {
      const { text } = blocks.shift();
      const [, path] = /^(?:#|\/\/) (\S+)\n/.exec(text);
      writeFiles(home, { [relative(home, resolve(cwd, path.replace("~", home)))]: text });
    }
  }

  /** The first of `lines` that the screen lacks, in their order. */
  function missing(lines: string[], screen: string) {
    const shown = screen.split("\n").map((line) => line.trim());
    return lines.find((line) => {
      const source = line
        .trim()
        .replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")
        .replaceAll("…", ".*")
        .replace(/THREAD|APPROVAL/, `(?<$&>${ID})`);
      const pattern = new RegExp(`^${source}$`);
      const at = shown.findIndex((each) => pattern.test(each));
      if (at < 0) return true;
      Object.assign(ids, pattern.exec(shown[at]).groups);
      shown.splice(0, at + 1);
      return false;
    });
  }

  function expectShown(lines: string[], screen: string) {
    expect(missing(lines, screen), `a line of the page that is not in:\n${screen}\n`).toBeUndefined();
  }

  async function typeIn(terminal: Terminal, commands: string[]) {
    let printed = "";
    for (const command of commands) {
      terminal.begin(command.replace(/THREAD|APPROVAL/g, (id) => ids[id]));
      expect(await terminal.ended(), `${command}\n${terminal.screen()}`).toBe(0);
      printed += terminal.screen().replace(PROMPT, "\n");
    }
    return printed;
  }

  /** Waits until the terminal shows the next block, or its command has ended without. */
  async function see(terminal: Terminal) {
    const lines = take("text");
    const isOver = () => missing(lines, terminal.screen()) === undefined || PROMPT.test(terminal.screen());
    await expect
      .poll(isOver, { timeout: 60_000 })
      .toBe(true)
      .finally(() => expectShown(lines, terminal.screen()));
  }

  return {
    see,
    /** For commands that need a registry. */
    skip: (words: string) => void take("sh", words),
    /** Runs the next commands, which hold `words`. With `checked: false`, the output that follows is another terminal's. */
    async run(terminal: Terminal, words: string, { checked = true, except = /^$/ } = {}) {
      saveFiles(terminal);
      const commands = take("sh", words).filter((command) => !except.test(command));
      const printed = await typeIn(terminal, commands);
      if (checked && blocks[0]?.kind === "text") expectShown(take("text"), printed);
      return printed;
    },
    /** The same, where the last command goes on running. */
    async start(terminal: Terminal, words: string) {
      saveFiles(terminal);
      const commands = take("sh", words);
      await typeIn(terminal, commands.slice(0, -1));
      terminal.begin(commands.at(-1).replace(/THREAD|APPROVAL/g, (id) => ids[id]));
      await see(terminal);
    },
  };
}
