import { basename, join, relative, sep } from "node:path";
import type { CommandSummary } from "../../protocol/setup.js";
import { asText, DocumentFault, firstParagraph, readValue, splitDocument, toolsIn } from "../../util/front-matter.js";
import type { SetupFiles } from "./files.js";
import { argumentMeter, countInlineShell, MAX_INLINE_COMMANDS, takeInlineShell } from "./inline-shell.js";

const MAX_DESCRIPTION_LENGTH = 1024;

const INVOCATION = /^\s*\/(\S+)\s*([\s\S]*)$/;

const WITHOUT_EFFECT = new Map(
  Object.entries({
    allowedtools: "allowed-tools grants nothing: the policy judges each call.",
    disallowedtools: "disallowed-tools has no effect. Forbid tools in the policy.",
    hooks: "A command's hooks are not run.",
    model: "model has no effect: the command is followed by the run's own model.",
    effort: "effort has no effect: the command is followed with the run's own effort.",
    context: "context has no effect: the command is followed in the thread itself.",
    agent: "agent has no effect: the command is followed in the thread itself.",
  }),
);

export interface Command extends CommandSummary {
  body: string;
  argumentNames: string[];
}

/** A command with its arguments filled in. */
export interface Invocation {
  name: string;
  text: string;
  /** Its inline shell, in order. `text` refers to each by its number. */
  shell: string[];
}

/** Those of `.claude/commands`. Of two with one name, the one nearer to the workspace counts. */
export function readCommands(files: SetupFiles): Command[] {
  return commandsAt(
    files,
    files.levels.toReversed().map((level) => join(level, ".claude/commands")),
  );
}

/** Those of some files and folders, with `prefix` before each name. Of two with one name, the first counts. */
export function commandsAt(files: SetupFiles, places: readonly string[], prefix = ""): Command[] {
  const commands = new Map<string, Command>();
  const seen = new Set<string>();
  for (const place of places) {
    for (const path of files.markdownAt("command", place).filter((each) => !seen.has(each))) {
      seen.add(path);
      const file = relative(place, path) || basename(path);
      const name = prefix + file.slice(0, -".md".length).replaceAll(sep, ":").replace(/\s+/g, "-");
      files.attempt("command", path, () => {
        const other = commands.get(name);
        if (other) throw new DocumentFault(1, `${other.file} is already /${name}.`);
        commands.set(name, commandAt(files, path, name));
      });
    }
  }
  return [...commands.values()];
}

function commandAt(files: SetupFiles, path: string, name: string): Command {
  const { entries = [], body } = splitDocument(files.text(path));
  if (!body.trim()) throw new DocumentFault(1, "The command is empty. Write its prompt after the front matter.");
  if (countInlineShell(body) > MAX_INLINE_COMMANDS)
    throw new DocumentFault(1, `It has over ${MAX_INLINE_COMMANDS} inline shell commands. Put them in a script.`);
  const description = asText(readValue(entries, "description")).text || firstParagraph(body);
  // `[file] [line]` is no YAML, and `[file]` is meant with its brackets.
  const hint = entries.findLast(({ key }) => key === "argumenthint")?.source.replace(/^[^:]*:/, "");
  const argumentNames = toolsIn(readValue(entries, "arguments")?.value);
  files.note("command", path, "used", `/${name}`);
  for (const { key, line } of entries) {
    const fault = WITHOUT_EFFECT.get(key);
    if (fault) files.note("command", path, "skipped", fault, line);
  }
  return {
    name,
    description: [...description].slice(0, MAX_DESCRIPTION_LENGTH).join(""),
    argumentHint: hint?.trim().replace(/^(["'])(.*)\1$/, "$2") || undefined,
    file: files.nameOf(path),
    body: body.trim(),
    argumentNames,
  };
}

/** Undefined unless the prompt begins with a command: `/etc/hosts is wrong` is only a prompt. */
export function invocationIn(
  prompt: string,
  files: SetupFiles,
  plugins: readonly { commands(): Command[] }[] = [],
): Invocation | undefined {
  const [, name, given = ""] = INVOCATION.exec(prompt) ?? [];
  if (name === undefined) return undefined;
  const all = [...readCommands(files), ...plugins.flatMap((plugin) => plugin.commands())];
  // A plugin's command needs its prefix only where another has its name.
  const shortened = all.filter((each) => each.plugin && each.name === `${each.plugin}:${name}`);
  const command = all.find((each) => each.name === name) ?? (shortened.length === 1 ? shortened[0] : undefined);
  return command && invoke(command, given.trim());
}

function invoke({ name, body, argumentNames }: Command, given: string): Invocation {
  const words = (given.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map((word) => word.replace(/(["'])(.*?)\1/gs, "$2"));
  const counted = argumentMeter();
  let isTaken = false;
  const argumentFor = (key: string): string | undefined => {
    if (key === "ARGUMENTS") return given;
    if (argumentNames.includes(key)) return words[argumentNames.indexOf(key)] ?? "";
    return words[Number(/^(?:ARGUMENTS\[)?(\d+)\]?$/.exec(key)?.[1])];
  };
  const fill = (text: string): string =>
    text.replace(/(\\?)\$(ARGUMENTS\[\d+\]|\w+)/g, (written, backslash: string, key: string) => {
      const value = argumentFor(key);
      if (backslash) return value !== undefined || /^\d/.test(key) ? `$${key}` : written;
      isTaken ||= value !== undefined;
      return value === undefined ? written : counted(value, written);
    });

  const { text, shell } = takeInlineShell(body, fill);
  return { name, text: given && !isTaken ? `${text}\n\nARGUMENTS: ${given}` : text, shell };
}
