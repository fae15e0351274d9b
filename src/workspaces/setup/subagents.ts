import { basename, join } from "node:path";
import { asText, DocumentFault, readValue, splitDocument, toolsIn } from "../../util/front-matter.js";
import type { SetupFiles } from "./files.js";
import { NEEDS_TRUST } from "./settings.js";

/** All that an untrusted file may say of a subagent. None of it runs a program or grants a right. */
export interface Subagent {
  description: string;
  prompt: string;
  /** Undefined for all of its parent's. */
  tools: string[] | undefined;
  disallowedTools: string[] | undefined;
  model: string | undefined;
  maxTurns: number | undefined;
  background: boolean | undefined;
  /** If it asks for any, it is refused. */
  isolation: string | undefined;
  path: string;
}

const NEVER = new Map(
  Object.entries({
    permissionmode: "permissionMode grants nothing: the policy judges each call.",
    allowedtools: "allowed-tools grants nothing. Name a subagent's tools with `tools`.",
    isolation:
      "A subagent cannot have a copy of its own, so calls of this one are refused. Remove isolation to use it.",
  }),
);
const ONLY_IF_TRUSTED = new Set(["hooks", "mcpservers", "skills", "memory", "effort"]);

/** Those of `.claude/agents`, by name. Of two with one name, the one nearer to the workspace counts. */
export function readSubagents(files: SetupFiles, trusted: boolean): Record<string, Subagent> {
  const paths = files.levels
    .toReversed()
    .flatMap((level) => files.markdownIn("subagent", join(level, ".claude/agents")));
  return subagentsAt(files, paths, trusted ? undefined : NEEDS_TRUST);
}

/** Those of some files, with `prefix` before each name. `whyWithheld` is said of what only the engine could make use of. */
export function subagentsAt(
  files: SetupFiles,
  paths: readonly string[],
  whyWithheld: string | undefined,
  prefix = "",
): Record<string, Subagent> {
  const subagents = new Map<string, Subagent>();
  for (const path of new Set(paths)) {
    files.attempt("subagent", path, () => {
      const { entries = [], body } = splitDocument(files.text(path));
      const textOf = (key: string): { text: string; line: number } => asText(readValue(entries, key));
      const [name, description, turns] = [textOf("name"), textOf("description"), textOf("maxturns")];
      // As in the engine, a plugin's subagent may go by its file's name.
      if (prefix) name.text ||= basename(path).slice(0, -".md".length);
      if (!/^[\p{L}\p{N}][\p{L}\p{N} ._-]{0,99}$/u.test(name.text))
        throw new DocumentFault(name.line, "Give it a `name` of at most 100 letters, digits and hyphens.");
      if (subagents.has(prefix + name.text))
        throw new DocumentFault(name.line, `Another subagent is already ${name.text}.`);
      if (!description.text) throw new DocumentFault(description.line, "Give it a `description` of when to use it.");
      if (!/^(?:[1-9]\d{0,5})?$/.test(turns.text))
        throw new DocumentFault(turns.line, "maxTurns must be a whole number above 0.");
      const listOf = (key: string): string[] | undefined => {
        const value = readValue(entries, key)?.value;
        return value ? toolsIn(value) : undefined;
      };
      const subagent = {
        description: description.text.replaceAll("\\n", "\n"),
        prompt: body.trim() || description.text,
        tools: listOf("tools"),
        disallowedTools: listOf("disallowedtools"),
        model: textOf("model").text || undefined,
        maxTurns: Number(turns.text) || undefined,
        background: /^true$/i.test(textOf("background").text) || undefined,
        isolation: textOf("isolation").text || undefined,
        path,
      };
      subagents.set(prefix + name.text, subagent);

      files.note("subagent", path, "used", `${prefix}${name.text}, with ${toolsOf(subagent)}.`);
      for (const { key, line, source } of entries) {
        const withheld = whyWithheld && ONLY_IF_TRUSTED.has(key) && `${source.split(":", 1)[0]}: ${whyWithheld}`;
        const fault = NEVER.get(key) ?? withheld;
        if (fault) files.note("subagent", path, "skipped", fault, line);
      }
    });
  }
  return Object.fromEntries(subagents);
}

/** The engine forgives a name's letter case and punctuation. */
export function subagentNamed(subagents: Readonly<Record<string, Subagent>>, name: string): Subagent | undefined {
  const bare = (text: string): string =>
    text
      .normalize("NFKC")
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]/gu, "");
  const all = Object.entries(subagents);
  return (all.find(([each]) => each === name) ?? all.find(([each]) => bare(each) === bare(name)))?.[1];
}

function toolsOf({ tools }: Subagent): string {
  if (!tools) return "its parent's tools";
  return tools.length > 0 ? `those of ${tools.join(", ")} that its parent has` : "no tools";
}
