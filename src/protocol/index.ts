// The types that `longrein` and `longrein/client` both export. Types only: importing this loads nothing.
export type { EventStreamOptions, LongreinApi, StreamOptions } from "./api.js";
export type { Approval, ApprovalAnswer, ApprovalQuery, ApprovalStatus } from "./approvals.js";
export type { AuditCheck, AuditQuery, AuditRecord } from "./audit.js";
export type { FileChange } from "./changes.js";
export type { ErrorKind } from "./errors.js";
export type { ContextUse, EventPayload, EventType, RunEvent, ToolInput, Usage } from "./events.js";
export type { Memory, MemoryOwner, MemoryQuery, MemoryType, Profile } from "./memories.js";
export type { Activity, AgentSummary, Info, PolicyQuestion, Scope, UsageQuery, UsageRow } from "./overview.js";
export type { Page, PageQuery } from "./paging.js";
export type { Image, Rewind, RewindRequest, Run, RunRequest, RunStatus } from "./runs.js";
export type { ForkRequest, Thread, ThreadPatch, ThreadQuery, ThreadRequest } from "./threads.js";
export type { Tier, Verdict } from "./tiers.js";
