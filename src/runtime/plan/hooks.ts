import type { HostedTool } from "../../engine/hosted-tools.js";
import type { Topics } from "../../engine/topics.js";
import type { Said } from "../../engine/transcript.js";
import type { ToolCall } from "../../policy/index.js";
import type { EventDraft, ToolInput } from "../../protocol/events.js";
import type { McpServerConfig } from "../../sdk/index.js";
import type { Whose } from "../../store/erasure.js";
import type { StoredRequest } from "../../store/records.js";
import type { Db } from "../../store/schema.js";
import type { Actor } from "../actor.js";
import type { Agent } from "../settings/types.js";

export interface RunOutline {
  /** Undefined for a spare. */
  threadId: string | undefined;
  agent: Agent;
  /** The thread's folder. */
  workspace: string;
  userId: string | null;
  tenant: string | null;
  request: Omit<StoredRequest, "prompt" | "needs">;
}

export interface Opening {
  /** What `run.started` lists. */
  skills: string[];
  /** For the log, after the prompt. */
  events: EventDraft[];
  /** For the model, before the prompt. */
  notes: string[];
}

export interface SucceededCall {
  toolName: string;
  input: ToolInput;
  parentToolId?: string;
}

/** One that Longrein makes in the model's place, and that then passes the gate like any other. */
export interface OwnCall {
  name: string;
  input: ToolInput;
}

/** A command that runs in the thread's box before the model is asked, in each run until it has succeeded once. */
export interface Preparation {
  /** Tells it from the thread's others. */
  key: string;
  /** What it makes ready, for the notice of its failure. */
  subject: string;
  command: string;
}

/** What one part adds to a plan. Of its tools and servers, the plan keeps those that the run may have. */
export interface Contribution {
  /** For the system prompt. If it or the tools vary between a thread's runs, the model's cache is lost. */
  prompt?: string;
  /** What may change with time, but is the same for all of the agent's threads in a workspace. */
  topics?: Partial<Topics>;
  /** What holds for this run alone. */
  runTopics?: Partial<Topics>;
  tools?: readonly HostedTool[];
  /** For the engine to start or connect to. */
  servers?: Readonly<Record<string, McpServerConfig>>;
  /** What file tools may read besides the workspace. */
  readableFolders?: readonly string[];
  opening?: Partial<Opening>;
  /** Made before the model is first asked. */
  firstCalls?: OwnCall[];
  /** What follows a call that the gate has let through, before its agent is asked again. It must not throw. */
  callsAfter?(call: SucceededCall): OwnCall[];
  preparations?: readonly Preparation[];
  /** The log gets a `model.responded` for each of the agent's responses. */
  logsResponses?: boolean;
  /** A budget of its own, asked between calls: why the run may spend no more. What it has spent is committed by then. */
  overspent?(): Promise<string | undefined>;
  /** Why this run may not make the call, whatever the policy says. It must not throw. */
  refusalOf?(call: ToolCall): string | undefined;
  /** What the model must be told again, once all of `history` has been summarised. It must not throw. */
  notesAfterSummary?(history: readonly Said[]): string[];
  /** What a call that has succeeded adds to the log. It must not throw. */
  eventsAfter?(call: SucceededCall): EventDraft[];
}

/** Where an extension joins the life of threads and runs. */
export interface RunHooks {
  /** Called as a thread is made, for text that is stored and ends its every system prompt. A throw refuses the thread. */
  preamble?(thread: Pick<RunOutline, "agent" | "userId">, actor: Actor): Promise<string | undefined>;
  /** Called before a run is queued. It throws to refuse now what would only fail the run later. */
  check?(run: RunOutline): void | Promise<void>;
  /** Called each time that a run, or a spare, takes an engine. If it throws, that run fails and no other. */
  contribute?(run: RunOutline, listsTool: (name: string) => boolean): Contribution | Promise<Contribution>;
  /** Called when the API judges a call with no plan at hand, for what `contribute` would give. A throw fails that request. */
  readableFolders?(agent: Agent, workspace: string, tenant: string | undefined): string[];
  /**
   * Called by the journal for each event, so it must be quick and must not throw. What it returns is written in the
   * event's own transaction, and a fault there fails the run. The event still holds its secrets.
   */
  onEvent?(
    event: Pick<EventDraft, "type" | "payload"> & { runId: string; seq: number; at: string },
    threadId: string,
  ): ((trx: Db) => Promise<void>)[];
  /** Like `onEvent`, for what another extension has to tell that is no event of a run. `body` holds no secret. */
  onNews?(type: string, body: object): ((trx: Db) => Promise<void>)[];
  /**
   * Called as a tenant or a user is deleted, once their threads have gone, to remove what else is theirs. A tenant's
   * folder, and its rows in any table with a `tenant` column, go without it. A throw fails the deletion, which can be repeated.
   */
  erase?(whose: Whose): Promise<void>;
}
