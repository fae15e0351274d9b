import type { LongreinApi } from "../protocol/api.js";
import type { AutomationsApi } from "../protocol/automations.js";
import type { NotificationsApi } from "../protocol/notifications.js";
import type { PeopleApi, SessionsApi } from "../protocol/people.js";
import type { PullRequestsApi } from "../protocol/pull-requests.js";
import type { CommandsApi } from "../protocol/setup.js";
import type { TenantsApi, UsersApi } from "../protocol/tenants.js";
import type { TokensApi } from "../protocol/tokens.js";
import { approvalsClient } from "./approvals.js";
import { type AuditClient, auditClient } from "./audit.js";
import { automationsClient } from "./automations.js";
import { definitionsClient } from "./definitions.js";
import type { DiffsClient } from "./diffs.js";
import { type FlowsClient, flowsClient } from "./flows.js";
import { type ClientOptions, Http } from "./http.js";
import { type MemoriesClient, memoriesClient } from "./memories.js";
import { notificationsClient } from "./notifications.js";
import { type OverviewClient, overviewClient } from "./overview.js";
import { peopleClient, sessionsClient } from "./people.js";
import { pullRequestsClient } from "./pull-requests.js";
import { type RunsClient, runsClient } from "./runs.js";
import { type SessionClient, sessionClient } from "./session.js";
import { type SkillsClient, skillsClient } from "./skills.js";
import { tenantsClient, usersClient } from "./tenants.js";
import type { ThreadFilesClient } from "./thread-files.js";
import { threadsClient } from "./threads.js";
import { tokensClient } from "./tokens.js";
import { vaultsClient } from "./vaults.js";
import { type WorkspacesClient, workspacesClient } from "./workspaces.js";

export interface Client extends LongreinApi {
  threads: LongreinApi["threads"] & DiffsClient & { files: ThreadFilesClient };
  runs: RunsClient;
  audit: AuditClient;
  automations: AutomationsApi;
  activity: OverviewClient["activity"];
  skills: SkillsClient;
  workspaces: WorkspacesClient;
  commands: CommandsApi;
  flows: FlowsClient;
  memories: MemoriesClient;
  notifications: NotificationsApi;
  pullRequests: PullRequestsApi;
  session: SessionClient;
  sessions: SessionsApi;
  people: PeopleApi;
  tokens: TokensApi;
  tenants: TenantsApi;
  users: UsersApi;
}

/** A typed client for a Longrein server, in Node or a browser. Its methods reject with a LongreinError. */
export function createClient(options: ClientOptions): Client {
  const http = new Http(options);
  return {
    ...overviewClient(http),
    threads: threadsClient(http),
    runs: runsClient(http),
    approvals: approvalsClient(http),
    agents: definitionsClient(http, "/agents"),
    environments: definitionsClient(http, "/environments"),
    vaults: vaultsClient(http),
    audit: auditClient(http),
    automations: automationsClient(http),
    skills: skillsClient(http),
    workspaces: workspacesClient(http),
    commands: { list: (query) => http.json("GET", "/commands", { query }) },
    flows: flowsClient(http),
    memories: memoriesClient(http),
    notifications: notificationsClient(http),
    pullRequests: pullRequestsClient(http),
    session: sessionClient(http),
    sessions: sessionsClient(http),
    people: peopleClient(http),
    tokens: tokensClient(http),
    tenants: tenantsClient(http),
    users: usersClient(http),
  };
}
