// The types that `longrein` and `longrein/client` both export. Types only: importing this loads nothing.
export type { AgentFields, AgentSummary, StoredAgent } from "./agents.js";
export type { LongreinApi } from "./api.js";
export type { Approval, ApprovalAnswer } from "./approvals.js";
export type { AuditCheck, AuditRecord } from "./audit.js";
export type { Apply, BranchStatus, BranchUpdate } from "./branches.js";
export type { Diff, FileChange } from "./changes.js";
export type { ClientTool, ToolRequest, ToolResult } from "./client-tools.js";
export type { Effort, Todo } from "./controls.js";
export type { EnvironmentFields, EnvironmentSummary, StoredEnvironment } from "./environments.js";
export type { EventPayload, EventType, RunEvent, Usage } from "./events.js";
export type { Memory, Profile } from "./memories.js";
export type { Activity, Info, UsageRow } from "./overview.js";
export type { Page } from "./paging.js";
export type { Person, Session } from "./people.js";
export type { PullRequest, PullRequestStatus } from "./pull-requests.js";
export type { Rewind, RewindRequest, Run, RunRequest, RunStatus } from "./runs.js";
export type { ForkRequest, Thread, ThreadPort, ThreadRequest } from "./threads.js";
export type { Tier, Verdict } from "./tiers.js";
