import type { ToolCall, ToolCallContent, ToolKind } from "@agentclientprotocol/sdk";
import { NETWORK_TOOL } from "../../protocol/box-tools.js";
import { PLAN_TOOL, planIn } from "../../protocol/controls.js";
import type { EventPayload } from "../../protocol/events.js";
import { summariseCall } from "../terminal/calls.js";

type Call = Pick<EventPayload<"ui.tool.call">, "toolId" | "toolName" | "input">;

export interface Folders {
  /** Where the agent works. */
  agents: string;
  /** Where the editor has a path that the agent names. */
  locate(path: string): string;
}

const KINDS = new Map<string, ToolKind>([
  ["Read", "read"],
  ["ListDir", "read"],
  ["Write", "edit"],
  ["Edit", "edit"],
  ["NotebookEdit", "edit"],
  ["Grep", "search"],
  ["Glob", "search"],
  ["Bash", "execute"],
  ["WebFetch", "fetch"],
  ["WebSearch", "fetch"],
  [NETWORK_TOOL, "fetch"],
  ["Agent", "think"],
  [PLAN_TOOL, "switch_mode"],
]);

const HUNK_HEADING = /^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@.*\n/m;

export function markdown(text: string): ToolCallContent {
  return { type: "content", content: { type: "text", text } };
}

/** Editors read content as Markdown. No line of the text can close this fence. */
export function verbatim(text: string): ToolCallContent {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return markdown(`${fence}\n${text.trimEnd()}\n${fence}`);
}

/** One side of a hunk: its lines but for those with the other side's mark. */
function sideOf(hunk: string, otherMark: "+" | "-"): string {
  const lines = hunk.replace(/\n$/, "").split(/\n(?!\\)/);
  return lines
    .filter((line) => !line.startsWith(otherMark))
    .map((line) => line.replace(/^[ +-]/, ""))
    .map((line) => (line.includes("\n\\") ? line.slice(0, line.indexOf("\n\\")) : `${line}\n`))
    .join("");
}

function hunksIn(diff: string): { line: number; oldText: string | null; newText: string }[] {
  const [, ...parts] = diff.split(HUNK_HEADING);
  return Array.from({ length: parts.length / 3 }, (_, index) => {
    const [oldStart, newStart, hunk = ""] = parts.slice(index * 3, index * 3 + 3);
    return { line: Number(newStart), oldText: oldStart === "0" ? null : sideOf(hunk, "+"), newText: sideOf(hunk, "-") };
  });
}

/** The change that a call's input spells out. What a Write replaces is known only once the server sends a diff. */
function changeIn({ toolName, input }: Call): { oldText: string | null; newText: string }[] {
  if (toolName === "Write") return [{ oldText: null, newText: String(input.content) }];
  return toolName === "Edit" ? [{ oldText: String(input.old_string), newText: String(input.new_string) }] : [];
}

/** How an editor shows a call. `diff` is the server's unified diff of it. */
export function describeCall(call: Call, folders: Folders, diff = ""): ToolCall & { content: ToolCallContent[] } {
  const { toolId, toolName, input } = call;
  const kind = KINDS.get(toolName) ?? "other";
  const named = kind === "other" ? undefined : (input.file_path ?? input.notebook_path ?? input.path);
  const path = typeof named === "string" ? folders.locate(named) : undefined;
  const hunks = hunksIn(diff);
  const line = hunks[0]?.line ?? (Number.isSafeInteger(input.offset) ? Math.abs(Number(input.offset)) : undefined);
  const changes = (hunks.length > 0 ? hunks : changeIn(call)).flatMap(({ oldText, newText }): ToolCallContent[] =>
    path === undefined ? [] : [{ type: "diff", path, oldText, newText }],
  );
  const plan = planIn(call);
  return {
    toolCallId: toolId,
    name: toolName,
    title: plan === undefined ? summariseCall(toolName, input, folders.agents) : "Plan",
    kind,
    rawInput: input,
    locations: path === undefined ? [] : [{ path, line }],
    content: plan === undefined ? changes : [markdown(plan)],
  };
}
