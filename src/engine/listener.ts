import type { ToolInput } from "../protocol/events.js";
import type { SDKMessage } from "../sdk/index.js";
import type { HookEvent } from "../workspaces/setup/plugins/hooks.js";
import type { ModelCall, ModelFault } from "./model-fault.js";

/** Those of plugins' hooks that the engine reports. The run itself knows when the other two are due. */
export type EngineEvent = Exclude<HookEvent, "SessionStart" | "PreToolUse">;

export interface GateRequest {
  toolId: string;
  toolName: string;
  input: ToolInput;
  /** The shell's current folder. */
  cwd: string;
  /** Set when a subagent makes the call. */
  agentId?: string;
  /** Why the workspace's own settings want a person to decide, if they do. */
  workspaceAsks?: string | undefined;
  /** Aborts when the engine no longer wants the answer. */
  signal: AbortSignal;
}

export type GateAnswer =
  { allowed: true; input: ToolInput; noteForModel?: string } | { allowed: false; reason: string };

/** The run that an engine is working for. */
export interface EngineListener {
  onMessage(message: SDKMessage): void;
  onDeath(error: unknown): void;
  /** Asked when a request to the model has failed. It resolves with true when it is time to try again. */
  waitOut(call: ModelCall, fault: ModelFault): Promise<boolean>;
  /** Asked before every tool call. */
  decide(request: GateRequest): Promise<GateAnswer>;
  /** Asked for what the engine wants confirmed besides: a network host, or a call that `decide` has already seen. */
  confirm(request: GateRequest): Promise<GateAnswer>;
  /** Asked at each event that a plugin has a hook for, with what that is to read. It does not reject. */
  tellPlugins(occasion: {
    hook_event_name: EngineEvent;
  }): Promise<{ objection?: string; halt?: string; forModel?: string }>;
  /** Asked when a command has gone to the background. Text takes the place of the result that says so. */
  lateOutputOf(toolId: string): Promise<string | undefined>;
  /** Asked once when the conversation has been summarised, for what the model must still know word for word. */
  notesAfterSummary(): Promise<string[]>;
  /** Asked when a subagent starts, for the instructions that it lacks with the system prompt. */
  notesForSubagent(): string[];
  /** Asked between a response's tool calls and the next model call. A reason ends the turn there. */
  reasonToStop(agentId: string | undefined): Promise<string | undefined>;
}
