import type { SandboxStatus } from "../engine/sandbox.js";
import type { RunCommits } from "../store/run-commits.js";
import type { Store } from "../store/store.js";
import type { Copies } from "../workspaces/copies/index.js";
import type { Checkpoints } from "../workspaces/index.js";
import type { Observers } from "./changes/observers.js";
import type { Dispatcher } from "./dispatch/dispatcher.js";
import type { EventHub } from "./event-hub.js";
import type { RunHooks } from "./plan/hooks.js";
import type { Settings } from "./settings/types.js";
import type { RemoteServers } from "./tools/remote-servers.js";
import type { VaultKeys } from "./vaults/keys.js";

/** Begins the `processId` of a SQLite home's one server. */
export const SERVER_PREFIX = "server-";

/** The parts of one runtime, as its modules share them. */
export interface Context {
  /** Names this process as the owner of runs. */
  readonly processId: string;
  readonly settings: Settings;
  readonly store: Store;
  readonly commits: RunCommits;
  readonly sandbox: SandboxStatus;
  readonly checkpoints: Checkpoints;
  readonly copies: Copies;
  readonly observers: Observers;
  readonly remoteServers: RemoteServers;
  readonly vaultKeys: VaultKeys;
  readonly hub: EventHub;
  readonly dispatcher: Dispatcher;
  /** One for each extension. */
  readonly hooks: readonly RunHooks[];
  /** Aborts when the runtime has closed, which ends every stream. */
  readonly closed: AbortSignal;
  readonly secrets: () => readonly string[];
  /** Takes Longrein's own secrets out of JSON that is about to be stored. */
  redact(json: string): string;
  onError(error: unknown, about: { runId?: string }): void;
}
