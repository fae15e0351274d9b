import type { RunPlan, Todo } from "../controls.js";
import type { ContextUse, EventPayload, ToolInput, Usage } from "../events.js";
import type { RunStatus } from "../runs.js";
import type { Tier } from "../tiers.js";

export type PendingApproval = EventPayload<"approval.requested">;

interface Item {
  /** Unique among the items of its kind in a run. For a tool it is the `toolId`; for a message, the `messageId`. */
  id: string;
  at: string;
}

export interface UserItem extends Item {
  kind: "user";
  text: string;
  imageCount: number;
  /** It joined the run while the run was busy. */
  steered: boolean;
  /** Who sent it, where its event says. */
  by?: string;
}

export interface MessageItem extends Item {
  kind: "assistant" | "thinking";
  text: string;
  streaming: boolean;
}

export interface ToolItem extends Item {
  kind: "tool";
  toolName: string;
  input: ToolInput;
  /** `waiting` is for a person. `unknown` means that it began and its process died before it answered. */
  status: "requested" | "waiting" | "running" | "succeeded" | "failed" | "blocked" | "unknown";
  tier?: Tier;
  /** The newest output so far while it runs, and then its result. */
  output: string;
  startedAt?: string;
  /** So far while it runs. Time spent waiting for permission to begin does not count. */
  durationMs?: number;
  /** What a Write or an Edit changed in a file that was there before. */
  diff?: string;
  /** The caller runs it, so while it is `running` the run waits for its result. */
  inClient?: boolean;
  /** Whose earlier approval let it run without asking again. */
  rememberedFrom?: string;
  blocked?: { reason: string; rule?: string };
  /** Its latest question to a person. `decision` and `by` are absent until that is settled. */
  approval?: PendingApproval & Partial<EventPayload<"approval.resolved">>;
  /** What its subagent said and did. */
  children: readonly RunItem[];
}

export interface NoticeItem extends Item {
  kind: "notice";
  cause: "notice" | "retrying" | "resumed";
  text: string;
}

export type RunItem = UserItem | MessageItem | ToolItem | NoticeItem;

export interface RunState {
  runId: string;
  threadId: string | null;
  /** The last event folded in: resume a stream after it. */
  lastSeq: number;
  status: RunStatus;
  /** The agent's latest message, and at the end its answer. */
  text: string;
  /** The object, where the run asked for one with `outputSchema`. */
  output: unknown;
  items: readonly RunItem[];
  iteration: EventPayload<"ui.iteration"> | null;
  activeSkills: readonly EventPayload<"ui.skill.activated">[];
  /** The main agent's list, once the run has written one. */
  todos?: readonly Todo[];
  /** In plan mode, once one is proposed. */
  plan?: RunPlan;
  pendingApprovals: readonly PendingApproval[];
  /** The calls of client tools that wait for a result. Only a state that version 0.1.0 made is without it. */
  pendingTools?: readonly EventPayload<"tool.requested">[];
  /** Null until the run ends. */
  usage: Usage | null;
  costUsd: number;
  /** With any, the cost is unknown, and `costUsd` is a guess. */
  unpricedTokens?: number;
  context: ContextUse | null;
  error: { code: string; message: string } | null;
}
