export { LongreinError } from "../protocol/errors.js";
export type { Flow, FlowRun, FlowRunRequest, FlowRunSummary, StepVisit } from "../protocol/flows.js";
export type * from "../protocol/index.js";
export { reduceRun } from "../protocol/reducer/index.js";
export type {
  MessageItem,
  NoticeItem,
  PendingApproval,
  RunItem,
  RunState,
  ToolItem,
  UserItem,
} from "../protocol/reducer/state.js";
export type { SaveSkillRequest, SkillDetail, SkillList, SkillSummary } from "../protocol/skills.js";
export type { FileContent, FolderListing, ImportProgress, Workspace } from "../protocol/workspaces.js";
export { type Client, createClient } from "./client.js";
export type { ClientOptions } from "./http.js";
export type { ToolHandler } from "./tool-handlers.js";
