import type { ToolInput } from "../../../protocol/events.js";

/** The toolset's names, and the engine's. */
export const ENGINE_TOOLS = {
  bash: "Bash",
  read: "Read",
  write: "Write",
  edit: "Edit",
  glob: "Glob",
  grep: "Grep",
  web_fetch: "WebFetch",
  web_search: "WebSearch",
} as const;

const TOOLSET_NAMES = new Map<string, string>(Object.entries(ENGINE_TOOLS).map(([name, own]) => [own, name]));

/** A tool that the toolset lacks, such as `Skill`, is named in the same style. */
export function toolsetName(engineName: string): string {
  return TOOLSET_NAMES.get(engineName) ?? engineName.replace(/(?<=[a-z])(?=[A-Z])/g, "_").toLowerCase();
}

export function toolsetInput(engineName: string, input: ToolInput): ToolInput {
  if (engineName === "Bash") {
    const { timeout, ...rest } = input;
    return timeout === undefined ? input : { ...rest, timeout_ms: timeout };
  }
  const { offset, limit, ...rest } = input;
  if (engineName !== "Read" || (offset ?? limit) === undefined) return input;
  const first = Math.max(1, Number(offset) || 1);
  // An end of 0 or less reads to the end of the file.
  return { ...rest, view_range: [first, Number(limit) > 0 ? first + Number(limit) - 1 : -1] };
}
