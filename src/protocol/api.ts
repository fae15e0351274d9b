import type { AgentsApi } from "./agents.js";
import type { Approval, ApprovalAnswer, ApprovalQuery } from "./approvals.js";
import type { AuditCheck, AuditQuery, AuditRecord } from "./audit.js";
import type { Apply, BranchStatus, BranchUpdate, BranchUpdateRequest, UndoApplyRequest } from "./branches.js";
import type { Diff, DiffFormat, DiffQuery } from "./changes.js";
import type { ToolRequest, ToolResult } from "./client-tools.js";
import type { EnvironmentsApi } from "./environments.js";
import type { RunEvent } from "./events.js";
import type { Activity, Info, PolicyQuestion, UsageQuery, UsageRow } from "./overview.js";
import type { Page, PageQuery } from "./paging.js";
import type { Rewind, RewindRequest, Run, RunRequest } from "./runs.js";
import type { ThreadFiles } from "./thread-files.js";
import type {
  CompactRequest,
  ForkRequest,
  Thread,
  ThreadDeletion,
  ThreadPatch,
  ThreadPort,
  ThreadQuery,
  ThreadRead,
  ThreadRequest,
  ThreadRunsQuery,
} from "./threads.js";
import type { Verdict } from "./tiers.js";
import type { VaultsApi } from "./vaults.js";

export interface StreamOptions {
  /** Aborting it ends the stream quietly. */
  signal?: AbortSignal;
}

export interface EventStreamOptions extends StreamOptions {
  /** The last sequence number already seen. */
  after?: number;
}

/** What a run changed, or all that a thread did. */
export interface Diffs {
  diff(id: string, query?: DiffQuery): Promise<Diff>;
  /** The whole of it, as a response to stream. */
  exportDiff(id: string, format: DiffFormat): Promise<Response>;
}

/** For a thread on its own branch. Any other is refused with `no_branch`. */
export interface Branches {
  branch(threadId: string): Promise<BranchStatus>;
  /** Merges its work into the workspace's files. Refuses with `apply_conflict`, whose details list `files`. */
  apply(threadId: string): Promise<Apply>;
  undoApply(threadId: string, request?: UndoApplyRequest): Promise<Apply>;
  /** Merges in what the base has gained. Refuses with `update_conflict`, whose details list `files`. */
  updateBranch(threadId: string, request?: BranchUpdateRequest): Promise<BranchUpdate>;
}

export interface ThreadsApi extends Diffs, Branches {
  create(request: ThreadRequest): Promise<Thread>;
  /** The most recently active first. */
  list(query?: ThreadQuery): Promise<Page<Thread>>;
  get(threadId: string, query?: ThreadRead): Promise<Thread>;
  update(threadId: string, patch: ThreadPatch): Promise<Thread>;
  /** Cancels its runs first. The audit trail and the usage figures stay. Refuses with `unsaved_work` unless forced. */
  delete(threadId: string, query?: ThreadDeletion): Promise<void>;
  fork(threadId: string, request?: ForkRequest): Promise<Thread>;
  /** Starts or queues a run that puts a summary in the conversation's place. */
  compact(threadId: string, request?: CompactRequest): Promise<Run>;
  /** The newest first. */
  runs(threadId: string, query?: ThreadRunsQuery): Promise<Page<Run>>;
  /** What listens in the thread's box, the lowest port first. Activity has a `thread.changed` when that changes. */
  ports(threadId: string, query?: PageQuery): Promise<Page<ThreadPort>>;
  files: ThreadFiles;
}

/** For the tools that the caller runs. */
export interface ClientToolsApi {
  /** The calls that wait for a result, the oldest first. */
  toolRequests(runId: string): Promise<Page<ToolRequest>>;
  /** Refuses with `tool_request_settled` once the call is answered, expired or cancelled. */
  sendToolResult(runId: string, result: ToolResult): Promise<ToolRequest>;
}

export interface RunsApi extends Diffs, ClientToolsApi {
  /** With `whenBusy: "steer"` on a busy thread, the answer is the run that the prompt joined. */
  create(request: RunRequest, options?: { idempotencyKey?: string; traceparent?: string }): Promise<Run>;
  get(runId: string): Promise<Run>;
  /** Every event in order, ending after the run's last. */
  events(runId: string, options?: EventStreamOptions): AsyncIterable<RunEvent>;
  /** Resolves when the run has ended, however it ended. Rejects if the signal aborts first. */
  wait(runId: string, options?: StreamOptions): Promise<Run>;
  /** Cancelling a run that has ended changes nothing. */
  cancel(runId: string): Promise<Run>;
  /** Refuses with `rewind_conflict`, whose details list `files` and `runIds`, unless forced. */
  rewind(runId: string, request?: RewindRequest): Promise<Rewind>;
  undoRewind(runId: string, request?: RewindRequest): Promise<Rewind>;
}

export interface ApprovalsApi {
  list(query?: ApprovalQuery): Promise<Page<Approval>>;
  get(approvalId: string): Promise<Approval>;
  answer(approvalId: string, answer: ApprovalAnswer): Promise<Approval>;
}

/** What an embedded runtime and an HTTP client both offer, so that a program can take either. Faults are LongreinErrors. */
export interface LongreinApi {
  threads: ThreadsApi;
  runs: RunsApi;
  approvals: ApprovalsApi;
  agents: AgentsApi;
  environments: EnvironmentsApi;
  vaults: VaultsApi;
  audit: { list(query?: AuditQuery): Promise<Page<AuditRecord>>; verify(): Promise<AuditCheck> };
  policy: { check(question: PolicyQuestion): Promise<Verdict> };
  usage(query?: UsageQuery): Promise<Page<UsageRow>>;
  /** Begins with `resync`, and sends it again whenever something may have been missed. */
  activity(options?: StreamOptions): AsyncIterable<Activity>;
  info(): Promise<Info>;
}
