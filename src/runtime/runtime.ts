import type { LongreinApi } from "../protocol/api.js";
import type { AutomationsApi } from "../protocol/automations.js";
import { LongreinError } from "../protocol/errors.js";
import type { MemoriesApi } from "../protocol/memories.js";
import type { NotificationsApi } from "../protocol/notifications.js";
import type { PeopleApi, SessionsApi } from "../protocol/people.js";
import type { PullRequestsApi } from "../protocol/pull-requests.js";
import type { CommandsApi, WorkspaceSetup } from "../protocol/setup.js";
import type { TenantsApi, UsersApi } from "../protocol/tenants.js";
import type { TokensApi } from "../protocol/tokens.js";
import type { FoundFiles } from "../protocol/workspaces.js";
import { ADMIN } from "./actor.js";
import type { Core } from "./core.js";
import { openCore } from "./open-core.js";
import { loadSettings, type RuntimeOptions } from "./settings/index.js";

/** Longrein inside your own program. */
export interface Runtime extends LongreinApi, AsyncDisposable {
  automations: AutomationsApi;
  commands: CommandsApi;
  workspaces: {
    find(workingDirectory: string, text: string): Promise<FoundFiles>;
    setup(workingDirectory: string): Promise<WorkspaceSetup>;
  };
  memories: MemoriesApi;
  notifications: NotificationsApi;
  pullRequests: PullRequestsApi;
  people: PeopleApi;
  sessions: SessionsApi;
  tokens: TokensApi;
  tenants: TenantsApi;
  users: UsersApi;
  /** Gives running tools up to `drainSeconds` (20) to finish. Unfinished runs go on when the home is next opened. */
  close(options?: { drainSeconds?: number }): Promise<void>;
}

const cores = new WeakMap<Runtime, Core>();

export function runtimeOf(core: Core): Runtime {
  const api = core.as(ADMIN);
  const { threads, runs, approvals, activity, agents, environments, vaults, audit, policy, usage, info } = api;
  const own: LongreinApi = {
    threads,
    runs,
    approvals,
    activity,
    agents,
    environments,
    vaults,
    audit,
    policy,
    usage,
    info,
  };
  const commands: CommandsApi = { list: ({ workingDirectory }) => api.workspaces.commands(workingDirectory) };
  const workspaces: Runtime["workspaces"] = {
    find: (workingDirectory, text) => api.workspaces.find({ workingDirectory, text }),
    setup: (workingDirectory) => api.workspaces.setup(workingDirectory),
  };
  const closing = { close: core.close, [Symbol.asyncDispose]: () => core.close() };
  const runtime: Runtime = Object.assign(
    own,
    { commands, workspaces, tokens: api.tokens, tenants: api.tenants, users: api.users },
    { people: api.people, sessions: api.sessions },
    closing,
    ...core.embedded.map((part) => ({ [part]: api[part] })),
  );
  cores.set(runtime, core);
  return runtime;
}

export function coreOf(runtime: Runtime): Core {
  const core = cores.get(runtime);
  if (core) return core;
  throw new LongreinError("invalid", "not_a_runtime", "`runtime` must be the very object that createRuntime returned.");
}

/** Opens the home and carries on the runs that a dead process left unfinished. Options beat the environment. */
export async function createRuntime(options: RuntimeOptions = {}): Promise<Runtime> {
  return runtimeOf(await openCore(loadSettings(options)));
}
