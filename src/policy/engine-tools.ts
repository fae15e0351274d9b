import { BOX_TOOLS } from "../protocol/box-tools.js";
import { PLAN_TOOL, TODO_TOOL } from "../protocol/controls.js";
import { hostOfUrl } from "../util/hosts.js";
import { alike, HARMLESS, type ToolSpec } from "./tools.js";

const reads = { runsIn: "engine", changesFiles: false } as const;
const writes = { runsIn: "engine", changesFiles: true, file: { use: "write" } } as const;
const coding = { offered: "default", coding: true } as const;

/** Those with neither `file` nor `rule` are judged by their input, in `actions.ts`. */
export const CODING_TOOLS: readonly ToolSpec[] = [
  { name: "Read", aliases: ["View"], ...reads, ...coding, file: { use: "read" } },
  ...alike("Write Edit", { ...writes, ...coding }),
  { name: "Bash", runsIn: "engine", changesFiles: true, ...coding },
  { name: "Grep", ...reads, ...coding, file: { use: "search", globField: "glob" } },
  { name: "Glob", ...reads, ...coding, file: { use: "list", globField: "pattern" } },
];

export const OTHER_TOOLS: readonly ToolSpec[] = [
  {
    name: "Agent",
    aliases: ["Task"],
    ...reads,
    offered: "default",
    rule: HARMLESS,
    subjectOf: (input) => String(input.subagent_type || "general-purpose"),
  },
  {
    name: "AskUserQuestion",
    ...reads,
    offered: "default",
    rule: { name: "question", does: "puts a question to a person" },
  },
  {
    name: "WebSearch",
    ...reads,
    offered: "named",
    rule: { name: "web-search", does: "sends a query to a search service" },
  },
  {
    name: "WebFetch",
    ...reads,
    offered: "named",
    subjectOf: ({ url }) => (typeof url === "string" ? hostOfUrl(url) : undefined),
  },
  { name: "NotebookEdit", ...writes, offered: "named" },
  { name: TODO_TOOL, ...reads, offered: "default", rule: HARMLESS },
  { name: "MultiEdit", ...writes, standIn: "Edit" },
  { name: "NotebookRead", ...reads, file: { use: "read" } },
  ...alike(
    "TodoRead TaskCreate TaskGet TaskList TaskUpdate TaskOutput TaskStop BashOutput KillShell KillBash ToolSearch",
    { ...reads, rule: HARMLESS },
  ),
  { name: "StructuredOutput", runsIn: "runtime", changesFiles: false, rule: HARMLESS },
  { name: PLAN_TOOL, runsIn: "runtime", changesFiles: false, rule: { name: "plan", does: "puts a plan to a person" } },
  ...[...BOX_TOOLS].map((name): ToolSpec => ({ name, runsIn: "box", changesFiles: false })),
];
