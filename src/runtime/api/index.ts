import { auditQuerySchema } from "../../protocol/audit.js";
import { type Info, policyQuestionSchema, usageQuerySchema } from "../../protocol/overview.js";
import { parseRequest } from "../../protocol/parse.js";
import { listAudit, verifyAudit } from "../../store/audit.js";
import { summariseSpending } from "../../store/spending.js";
import {
  type ActingPerson,
  type Actor,
  requireAgent,
  requireScope,
  requireUnlimited,
  requireWorkspace,
} from "../actor.js";
import type { CoreApi } from "../core.js";
import { latestAgent } from "../definitions/choose.js";
import { judge, policyContextOf } from "../plan/judge.js";
import { workspaceOf } from "../tenants/root.js";
import { shownTo } from "../tenants/shown-paths.js";
import { VERSION } from "../version.js";
import { watchActivity } from "./activity.js";
import { agentsApi } from "./agents.js";
import { approvalsApi } from "./approvals.js";
import { Chats } from "./chats.js";
import type { ApiContext } from "./context.js";
import { environmentsApi } from "./environments.js";
import { peopleApi, sessionsApi } from "./people.js";
import { dialPort, listPorts } from "./ports.js";
import { remotesApi } from "./remotes.js";
import { openLog, runsApi } from "./runs.js";
import { startRun } from "./start-run.js";
import { tenantsApi, usersApi } from "./tenants.js";
import { threadsApi } from "./threads.js";
import { tokensApi } from "./tokens.js";
import { vaultsApi } from "./vaults.js";
import { WorkspacesApi } from "./workspaces.js";

function personOf({ id, groups, ...rest }: ActingPerson): Info["caller"]["person"] {
  return { personId: id, ...rest, groups: [...groups] };
}

/** The API for one actor. Every method checks its input and the actor's rights, so no door has to. */
export function apiFor(context: ApiContext, actor: Actor): CoreApi {
  const { settings, store } = context;
  const threads = threadsApi(context, actor);
  const runs = runsApi(context, actor);
  const approvals = approvalsApi(context, actor);
  const start: CoreApi["startRun"] = (request, options) => startRun(context, actor, request, options);
  return {
    threads,
    runs,
    approvals,
    chats: new Chats(context, actor, { threads, runs, approvals, startRun: start }),
    tokens: tokensApi(context, actor),
    sessions: sessionsApi(context, actor),
    people: peopleApi(context, actor),
    tenants: tenantsApi(context, actor),
    users: usersApi(context, actor),
    workspaces: new WorkspacesApi(context, actor),
    remotes: remotesApi(context, actor),
    startRun: start,
    openLog: (runId, options) => openLog(context, actor, runId, options),
    listPorts: (threadId, query, site) => listPorts(context, actor, threadId, query, site),
    dialPort: (target) => dialPort(context, actor, target),
    activity: (options) => watchActivity(context, actor, options?.signal),
    agents: agentsApi(context, actor),
    vaults: vaultsApi(context, actor),
    environments: environmentsApi(context, actor),
    audit: {
      async list(query = {}) {
        requireScope(actor, "read");
        return shownTo(settings, actor.tenant, await listAudit(store.db, parseRequest(auditQuerySchema, query), actor));
      },
      async verify() {
        requireScope(actor, "read");
        requireUnlimited(actor);
        return verifyAudit(store.db);
      },
    },
    policy: {
      async check(input) {
        requireScope(actor, "read");
        const question = parseRequest(policyQuestionSchema, input);
        const agent = await latestAgent(context, actor, question.agent);
        const workspace = workspaceOf(settings, actor.tenant, question.workingDirectory ?? ".");
        requireAgent(actor, agent.name);
        requireWorkspace(actor, workspace);
        return judge(settings, agent, question, policyContextOf(context, agent, workspace));
      },
    },
    async usage(query = {}) {
      requireScope(actor, "read");
      return {
        items: await summariseSpending(store.db, parseRequest(usageQuerySchema, query), actor),
        nextCursor: null,
      };
    },
    async info() {
      requireScope(actor, "read");
      const { workspacesRoot, policyEnabled, demo } = settings;
      const limitedTo = (["agents", "workspaces"] as const).filter((kind) => actor[kind]);
      const caller = {
        name: actor.name,
        scopes: [...actor.scopes],
        ...(actor.tenant && { tenant: actor.tenant }),
        ...(actor.expiresAt && { expiresAt: actor.expiresAt }),
        ...(actor.person && { person: personOf(actor.person) }),
        ...(limitedTo.length > 0 && { limitedTo }),
      };
      const { on, reason, boxPrograms } = context.sandbox;
      const sandbox = { on, reason, boxes: boxPrograms !== undefined };
      return { version: VERSION, workspacesRoot, sandbox, policyEnabled, demo: demo ?? null, caller };
    },
  };
}
