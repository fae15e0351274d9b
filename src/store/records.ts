import type { AgentFields, AgentOverrides } from "../protocol/agents.js";
import type { ApprovalAnswer } from "../protocol/approvals.js";
import type { Answerer } from "../protocol/approvers.js";
import type { AuditEntry } from "../protocol/audit.js";
import type { RunPlan } from "../protocol/controls.js";
import type { EnvironmentFields } from "../protocol/environments.js";
import type { ContextUse, EventPayload, ToolInput } from "../protocol/events.js";
import type { Image, RunRequest } from "../protocol/runs.js";
import type { Changes } from "../workspaces/changes/changes.js";

// The shapes stored as JSON. Later releases must read all that earlier ones wrote, so only add optional fields.

/** What a thread began with, besides what the settings say. */
export interface ThreadSetup {
  agent?: { version: number; fields: AgentFields };
  /** With only a name, it is one of the settings'. Without it, the agent's own. */
  environment?: { name: string; version?: number; fields?: EnvironmentFields };
  overrides?: AgentOverrides;
  /** Repositories whose hosts are open to it. Only the operator's admin opens one at a private address. */
  remotes?: { url: string; mayBePrivate: boolean }[];
  vaults?: string[];
  /** A person named someone else as its user, so that user's vaults do not serve it. */
  isUserUnproven?: true;
}

export interface SoleCall {
  name: string;
  input: ToolInput;
  /** The last line of its output if it has succeeded, where the engine cannot tell. */
  successLine?: string;
}

/** What one of Longrein's own doors needs of a run, beyond what any caller may ask. Only `runtime/plan` reads it. */
export interface RunNeeds {
  /** What the run is for, if not the model's free work on a prompt. */
  work?: /** This one call, through the gate and the sandbox, with no model. The run's text is the call's output. */
    | ({ kind: "call" } & SoleCall)
    /** The structured answer alone. Every other call is refused. */
    | { kind: "answer" }
    /** A summary of the conversation, in its place. The prompt is the engine's `/compact` command. */
    | { kind: "compact" }
    /** A turn that the engine began itself, when a background command ended. */
    | { kind: "reaction" };
  /** `run`: what its commands leave running ends with it. `process`: it is cancelled if its process dies. */
  lasting?: "run" | "process";
  model?: string;
  /** Who else asked for this work, and so counts as having started it. */
  alsoStartedBy?: string[];
  /** What the application that the user is in says beside the prompt. The model is told when it changes. */
  context?: string;
  gate?: {
    /** A preset that judges each call beside the agent's own policy; the stricter verdict holds. */
    alsoPolicy?: string;
    /** WebFetch is offered, and reaches public hosts unasked. */
    allowPublicFetch?: boolean;
    approvalTimeoutSeconds?: number;
  };
}

export interface StoredRequest extends Omit<RunRequest, "threadId" | "whenBusy" | "images"> {
  imageCount?: number;
  /** Set when a signed-in person sent it. */
  personId?: string;
  /** Set when the thread is a tenant's, and whoever sent it is not. */
  byOperator?: true;
  /** The W3C trace context of whoever asked for it. */
  traceparent?: string;
  needs?: RunNeeds;
}

/** In the first release: the workspace's checkpoints from when a run parked, and from when it went on. */
export interface Absence {
  from: string;
  to?: string;
}

export interface RunResult {
  /** What changed during these was not the run's doing. They are stored before the run ends. */
  waits?: Absence[];
  text: string;
  output?: unknown;
  plan?: RunPlan;
  context?: ContextUse;
  error?: { code: string; message: string };
}

export interface UserMessage {
  text: string;
  images?: Image[];
  /** Who sent it. */
  by?: string;
  /** Set if it is to become a run, with these in its request, rather than go unread. */
  kept?: Pick<StoredRequest, "needs" | "personId" | "byOperator">;
}

export interface StoredWait {
  shown: EventPayload<"approval.requested">;
  /** The shell's folder when it was asked. */
  cwd: string;
  /** A question that a plain approval answers. */
  answerOptional?: boolean;
  /** What "remember" would cover. */
  scopeKey?: string;
  /** For a file tool: a fingerprint of each file that it would write, as that was shown. */
  files?: Record<string, string>;
  /** Set if it is for a client tool's result: the grounds on which the gate let the call go to the client. */
  handedOver?: Pick<AuditEntry, "tier" | "rule" | "reason" | "sandbox" | "cwd" | "decision" | "approver">;
}

export interface StoredAnswer extends Pick<ApprovalAnswer, "input" | "answers" | "reason" | "useGitCredential"> {
  /** A client tool's. */
  result?: { output: string; isError: boolean };
  /** Who gave it, for the gate to hold against the rules that apply when the call starts. */
  answerer?: Answerer;
}

/** Which files a run's calls could be changing. */
export interface Reach {
  anywhere: boolean;
  /** Relative to its folder. */
  paths: string[];
}

/** Changes to a folder that were found together, and what of the thread's could have made them. */
export interface FileStep extends Partial<Changes> {
  /**
   * `request`: Longrein, as in a rewind. `file_tool`: a call that named the file. `command`: a call that could write
   * anywhere. `background`: a process that a command left. `others`: nothing.
   */
  by: "request" | "file_tool" | "command" | "background" | "others";
  /** Tells the folder from a later one of its name. */
  identity: string;
  /** Its run had ended. */
  isLate?: boolean;
}

/** What it takes to undo a rewind. */
export interface RewindRecord {
  runIds: string[];
  files: string[];
  /** The step that has what it did to those files. */
  stepId?: string;
  /** In the first release instead: the workspace just before and just after, unless it changed no file. */
  checkpointBefore?: string;
  checkpointAfter?: string;
  sessionId: string | null;
  /** The last run that the rewind left standing. */
  followsRunId?: string;
}
