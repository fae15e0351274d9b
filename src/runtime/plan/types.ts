import type { EngineOrder } from "../../engine/pool.js";
import type { Topics } from "../../engine/topics.js";
import type { Said } from "../../engine/transcript.js";
import type { PolicyContext, ToolCall } from "../../policy/index.js";
import type { ToolSpec } from "../../policy/tools.js";
import type { EventDraft, ToolInput } from "../../protocol/events.js";
import type { Verdict } from "../../protocol/tiers.js";
import type { ThreadRow } from "../../store/threads.js";
import type { Hook } from "../../workspaces/setup/plugins/hooks.js";
import type { Subagent } from "../../workspaces/setup/subagents.js";
import type { OutputContract } from "../tools/structured-output.js";
import type { Opening, OwnCall, Preparation, SucceededCall } from "./hooks.js";

/** With no `id`, it is a thread that is yet to be made. */
export type PlannedThread = Pick<ThreadRow, "workspace" | "agent" | "user_id" | "preamble"> &
  Partial<Pick<ThreadRow, "id" | "metadata" | "setup" | "tenant" | "cwd" | "branch">>;

/** All that `runtime/run` knows of a run's set-up. It is made anew each time that the run takes an engine. */
export interface Plan extends EngineOrder {
  /** All that the model should have been told by now. Those of `spec` open a new conversation's system prompt. */
  topics: Topics;
  opening: Opening;
  preparations: readonly Preparation[];
  logsResponses: boolean;
  /** Made in the model's place before it is first asked: the inline shell of skills, then a command's. */
  firstCalls: OwnCall[];
  /** Made in its place after a call that the gate has let through. */
  callsAfter(call: SucceededCall): OwnCall[];
  pluginHooks: readonly (Hook & { plugin: string; folder: string })[];
  /** Whether the next new thread is likely to be set up alike. */
  deservesSpare: boolean;
  output: OutputContract | undefined;
  limits: {
    /** The extensions' own budgets. Each says why the run may spend no more. */
    others: (() => Promise<string | undefined>)[];
    turns: number;
    costUsd: number | undefined;
    /** For all of the agent's runs in one UTC day. A stored agent's name means something else to each tenant. */
    daily: { agent: string; tenant: string | null | undefined; costUsd: number } | undefined;
  };
  waits: {
    timeoutSeconds: number;
    /** Undefined if a waiting call could not be served to a new engine. */
    parkAfterSeconds: number | undefined;
    /** Nobody will answer, so whatever would wait is refused. */
    unattended: boolean;
  };
  /** With a model that fails. */
  patience: {
    seconds: number;
    /** For one call. Undefined for as many as the time allows. */
    retries: number | undefined;
    fallbackModel: string | undefined;
  };
  /** Where its calls are judged to run. */
  place: PolicyContext;
  /** The verdict on a tool that the run lacks. */
  unavailable(tool: string): Verdict | undefined;
  /** The verdict on any call. It may look a host's name up. */
  judge(call: ToolCall, place: PolicyContext): Promise<Verdict>;
  /** Undefined for a tool that Longrein does not know, such as another MCP server's. */
  specOf(tool: string): ToolSpec | undefined;
  /** The workspace's instructions for the files that a call touches. It does not throw. */
  instructionsFor(call: ToolCall, place: PolicyContext): string[];
  /** The one that a call of `Agent` asks for. Undefined for one of the engine's own. */
  subagentFor(input: ToolInput): Subagent | undefined;
  /** What the model must be told again, once all of `history` has been summarised. */
  notesAfterSummary(history: readonly Said[]): string[];
  /** What a call that has succeeded adds to the log. */
  eventsAfter(call: SucceededCall): EventDraft[];
}
