import { expandBraces } from "../../util/braces.js";

/** One of the things that a rule's `pattern` names. */
export interface Target {
  /** A tool's name, with `*` and `?`. */
  name: string;
  /** What Claude Code's syntax puts in brackets after it: a command, a path, a domain or a name. */
  inside?: string;
}

const WITH_BRACKETS = /^([^()]+)\((.*)\)$/s;
const WHOLE_SERVER = /^mcp__(?:(?!__)[^*?])+$/;

/** Reads `{Write,Edit}`, a hook's `Write|Edit` and `Notebook.*`, and Claude Code's `Bash(git push:*)` and `mcp__SERVER`. */
export function targetsOf(pattern: string): Target[] {
  return alternatives(pattern.replace(/^\^?\(([^()]*)\)\$?$/, "$1")).flatMap((each) => {
    const [, names = each, brackets = ""] = WITH_BRACKETS.exec(each) ?? [];
    const inside = /^\*?$/.test(brackets.trim()) ? undefined : brackets.trim();
    // An MCP tool's dots become underscores in the name that it is called by.
    return expandBraces(
      names
        .trimEnd()
        .replace(/^\^|\$$/g, "")
        .replaceAll(".*", "*")
        .replaceAll(".", "_"),
    )
      .map((name) => name.trim())
      .flatMap((name) => (WHOLE_SERVER.test(name) ? `${name}__*` : name))
      .map((name) => ({ name, inside }));
  });
}

/** The parts between the commas, bars and line breaks that stand outside any brackets. */
export function alternatives(text: string): string[] {
  const parts = [""];
  let depth = 0;
  for (const character of text) {
    if ("({".includes(character)) depth++;
    if (")}".includes(character) && depth > 0) depth--;
    if (depth === 0 && ",|\n".includes(character)) parts.push("");
    else parts[parts.length - 1] += character;
  }
  return parts.flatMap((part) => part.trim() || []);
}
