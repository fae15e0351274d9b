import { describeApprovers } from "../../protocol/approvers.js";
import type { EventPayload, ToolInput } from "../../protocol/events.js";
import { describePush } from "../../util/describe-push.js";
import { indent, oneLine, paint, type Style, visible } from "./text.js";

/** The field that says most about a call, best first. */
const SUBJECT_FIELDS = [
  "command",
  "file_path",
  "notebook_path",
  "file",
  "pattern",
  "path",
  "url",
  "host",
  "query",
  "skill",
  "description",
  "plan",
];
const SUMMARY_LENGTH = 100;
const OUTCOMES = { approve: "Approved", deny: "Denied", expired: "Expired", cancelled: "Cancelled" } as const;

export type ApprovalRequest = EventPayload<"approval.requested">;

/** One safe line, such as `Bash npm test`. Paths in `workspace` are shown relative to it. */
export function summariseCall(toolName: string, input: ToolInput, workspace?: string): string {
  const subject = SUBJECT_FIELDS.map((field) => input[field]).find((value) => typeof value === "string");
  const text = subject ?? (toolName === "AskUserQuestion" || !Object.keys(input).length ? "" : JSON.stringify(input));
  const shown = workspace && text.startsWith(`${workspace}/`) ? text.slice(workspace.length + 1) : text;
  return oneLine(`${toolName.replace(/^mcp__longrein__/, "")} ${shown}`, SUMMARY_LENGTH);
}

/** All that a person needs to decide: nothing is shortened, since the part left out could be the one that matters. */
export function describeApproval(
  { toolName, input, reason, diff, pushes = [], approvers, excluded }: ApprovalRequest,
  stream: NodeJS.WriteStream,
): string {
  const coveredByDiff = diff ? ["content", "old_string", "new_string"] : [];
  const fields = Object.entries(input)
    .filter(([name]) => !coveredByDiff.includes(name))
    .map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`)
    .map((field) => visible(field).replaceAll("\n", "\n  "));
  const changes = diff ? visible(diff.replaceAll("\r\n", "\n")).trimEnd().split("\n") : [];
  const painted = changes.map((line) => paint(diffStyle(line), line, stream));
  const heading = `${paint("yellow", `${visible(toolName)} needs approval.`, stream)} ${visible(reason)}`;
  const who = describeApprovers({ approvers, excluded });
  return [
    heading,
    ...(who ? [indent(visible(who))] : []),
    ...[...fields, ...pushes.map((push) => visible(describePush(push))), ...painted].map((line) => indent(line)),
  ].join("\n");
}

export function describeAnswer({ decision, by }: EventPayload<"approval.resolved">): string {
  return oneLine(`${OUTCOMES[decision]} (by ${by}).`, 200);
}

export function describeLoan(remotes: readonly string[]): string {
  return `sign in to ${visible(remotes.join(", "))} with the operator's git credential, for this push only`;
}

function diffStyle(line: string): Style {
  return line.startsWith("+") ? "green" : line.startsWith("-") ? "red" : "dim";
}
