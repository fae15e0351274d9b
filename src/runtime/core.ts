import type { Duplex } from "node:stream";
import type { SandboxStatus } from "../engine/sandbox.js";
import type { EventStreamOptions, LongreinApi } from "../protocol/api.js";
import type { Page, PageQuery } from "../protocol/paging.js";
import type { PeopleApi, SessionsApi } from "../protocol/people.js";
import type { Run, RunRequest } from "../protocol/runs.js";
import type { TenantsApi, UsersApi } from "../protocol/tenants.js";
import type { ThreadPort } from "../protocol/threads.js";
import type { TokensApi } from "../protocol/tokens.js";
import type { LoggedEvent } from "../store/events.js";
import type { RunNeeds, StoredRequest } from "../store/records.js";
import type { Backlog } from "../store/statistics.js";
import type { Store } from "../store/store.js";
import type { Actor } from "./actor.js";
import type { Chats, Stretch } from "./api/chats.js";
import type { RemotesApi } from "./api/remotes.js";
import type { WorkspacesApi } from "./api/workspaces.js";
import type { Sessions } from "./people/sessions.js";
import type { PlannedThread } from "./plan/types.js";
import type { PreviewSite, PreviewTarget } from "./previews/address.js";
import type { StatusChange } from "./run-statuses.js";
import type { Settings } from "./settings/types.js";
import type { TokenHolders } from "./token-holders.js";

export type { Backlog, LoggedEvent, Stretch };

export interface StartOptions {
  idempotencyKey?: string;
  needs?: RunNeeds;
  /** A new UUID for the run, or for the message if it joins one. Should that run end with it unread, it becomes a run itself. */
  messageId?: string;
}

/** The public API as one actor sees it, and the little more that Longrein's own doors need. */
export interface CoreApi extends LongreinApi {
  chats: Chats;
  tokens: TokensApi;
  sessions: SessionsApi;
  people: PeopleApi;
  tenants: TenantsApi;
  users: UsersApi;
  workspaces: WorkspacesApi;
  remotes: RemotesApi;
  /** `runs.create`, with settings that no outside caller may choose. */
  startRun(request: RunRequest, options?: StartOptions): Promise<Run>;
  /** `runs.events` in batches. It rejects for an unknown run before any streaming begins. */
  openLog(runId: string, options?: EventStreamOptions): Promise<AsyncIterable<readonly LoggedEvent[]>>;
  /** `threads.ports`, with addresses for a caller whose previews are at `site`. */
  listPorts(threadId: string, query: PageQuery, site: PreviewSite): Promise<Page<ThreadPort>>;
  /** A connection to a port that is listed. It is cut when the actor's token is revoked. */
  dialPort(target: PreviewTarget): Promise<Duplex>;
}

/** Each extension declares its own parts of the API into this. */
// biome-ignore lint/suspicious/noEmptyInterface: only an interface can be added to.
export interface ExtensionApis {}

export interface ActorApi extends CoreApi, ExtensionApis {}

/** What Longrein's doors stand on. It is never exported from the package. */
export interface Core {
  readonly settings: Settings;
  /** For what is built on the runtime, such as flows. Never for a door. */
  readonly store: Store;
  readonly sandbox: SandboxStatus;
  readonly tokenHolders: TokenHolders;
  readonly sessions: Sessions;
  as(actor: Actor): ActorApi;
  /** The extensions' parts of the API that a program which embeds the runtime has too. */
  readonly embedded: readonly (keyof ExtensionApis)[];
  /** Tells of the changes that this process makes, so that across all processes each is told once. */
  watchRuns(listener: (change: StatusChange) => void): () => void;
  /** Rejects unless the database answers. */
  ping(): Promise<void>;
  /** If a disk that this process needs is full: which, and what to do. */
  fullDisk(): Promise<string | undefined>;
  backlog(): Promise<Backlog>;
  /** Starts an engine now for a run that is known to be coming, in a new thread with these settings. */
  warmUp(thread: PlannedThread, request: Omit<StoredRequest, "prompt">): Promise<void>;
  /** Takes up the thread's unfinished runs if their process is dead, even in a short-lived process. */
  wake(threadId: string): void;
  /** Ends the idle engine and the box of a thread that is known to be finished, and says what still ran there. Only a box can name it. */
  release(threadId: string): Promise<{ any: boolean; processes: string[] }>;
  /** Says where a server of this process opens previews, or that it has stopped. */
  servePreviewsAt(site: PreviewSite | undefined): void;
  /** Undefined in a process that runs no engine. */
  engineCounts(): { busy: number; idle: number; spare: number } | undefined;
  /** Takes no more runs, and gives running tools up to `seconds` to finish. The API goes on working meanwhile. */
  drain(seconds?: number): Promise<void>;
  readonly draining: boolean;
  /** Drains first, unless that has been done. Runs that are still going resume at the next start. */
  close(options?: { drainSeconds?: number }): Promise<void>;
}

export interface CoreOptions {
  /** Claims the home for a server, and refuses if another server has it. */
  server?: boolean;
  /** False for a process that serves the API and runs no engine. */
  worker?: boolean;
  /** False for a short-lived process, which leaves the runs of dead processes to a server and keeps no spare. */
  longLived?: boolean;
  /** Told of faults that belong to no request. */
  onError?: (error: unknown, context: { runId?: string }) => void;
}
