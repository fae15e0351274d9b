import {
  Bot,
  ClipboardList,
  FilePen,
  FilePlus,
  FileText,
  FolderOpen,
  Globe,
  KeyRound,
  ListChecks,
  type LucideIcon,
  MessageCircleQuestionMark,
  Plug,
  Search,
  Settings,
  Sparkles,
  SquareTerminal,
  Wrench,
} from "lucide-react";
import { isRecord } from "../../../src/protocol/errors.js";
import type { ToolInput } from "../../../src/protocol/events.js";
import { toolLabel } from "../../../src/protocol/tool-labels.js";
import { relativeTo } from "../lib/format.js";
import { progressOf, todosIn } from "./todos.js";

const ICONS = new Map<string, LucideIcon>([
  ["Bash", SquareTerminal],
  ["Read", FileText],
  ["Write", FilePlus],
  ["Edit", FilePen],
  ["Grep", Search],
  ["Glob", Search],
  ["ListDir", FolderOpen],
  ["WebFetch", Globe],
  ["WebSearch", Globe],
  ["Agent", Bot],
  ["Task", Bot],
  ["Skill", Sparkles],
  ["To-do list", ListChecks],
  ["Plan", ClipboardList],
  ["Question", MessageCircleQuestionMark],
  ["Network access", Globe],
  ["Write with a credential", KeyRound],
  ["Settings change", Settings],
]);

/** The fields that best say what a call is about, the most telling first. */
const SUBJECT_FIELDS = [
  "command",
  "file_path",
  "pattern",
  "url",
  "host",
  "file",
  "query",
  "skill",
  "description",
  "path",
];
const MAX_SUBJECT_LENGTH = 300;

export function textOf(value: unknown): string {
  return typeof value === "string" ? value : "";
}

export { toolLabel };

export function toolIcon(toolName: string): LucideIcon {
  return ICONS.get(toolLabel(toolName)) ?? (toolName.startsWith("mcp__") ? Plug : Wrench);
}

export function subjectOf(input: ToolInput, folder: string): string {
  if (Array.isArray(input.todos)) return progressOf(todosIn(input));
  if (typeof input.plan === "string") return (/[^\s#].*/.exec(input.plan)?.[0] ?? "").slice(0, MAX_SUBJECT_LENGTH);
  const [firstQuestion] = Array.isArray(input.questions) ? input.questions : [];
  const named = [...SUBJECT_FIELDS.map((field) => input[field]), isRecord(firstQuestion) && firstQuestion.question];
  const field = named.findIndex((value) => textOf(value) !== "");
  const isPath = SUBJECT_FIELDS[field]?.endsWith("path");
  const subject = textOf(named[field]) || (Object.keys(input).length > 0 ? JSON.stringify(input) : "");
  return (isPath ? relativeTo(folder, subject) : subject).slice(0, MAX_SUBJECT_LENGTH);
}
