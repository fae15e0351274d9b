import type { Scope } from "../../protocol/overview.js";
import { parseRequest } from "../../protocol/parse.js";
import { type PullRequestsApi, pullRequestRequestSchema } from "../../protocol/pull-requests.js";
import { type Actor, requireOperator, requireScope, requireUnlimited } from "../../runtime/actor.js";
import { notFound, threadFor } from "../../runtime/api/access.js";
import type { Context } from "../../runtime/context.js";
import { runsFrom } from "../../store/runs.js";
import { type ThreadRow, threadsIn } from "../../store/threads.js";
import type { OpenExtension } from "../extension.js";
import { Forges } from "./forges.js";
import { inTurn, publish } from "./publish.js";
import { describe, findRecord, markDue } from "./records.js";
import { repositoryAt } from "./repository.js";
import { statusReader } from "./status.js";
import { startUpdates } from "./updates.js";

declare module "../../runtime/core.js" {
  interface ExtensionApis {
    pullRequests: PullRequestsApi;
  }
}

export function openForges(shared: Context): OpenExtension {
  const { settings, store, closed } = shared;
  const context = { ...shared, forges: new Forges(settings.forges, settings.env) };
  closed.addEventListener("abort", () => context.forges.close());
  const statusOf = statusReader(context);

  /** The steps of a flow share a branch, and so its one pull request. */
  async function ownerFor(actor: Actor, scope: Scope, threadId: string): Promise<ThreadRow> {
    const thread = await threadFor(context, actor, scope, threadId);
    const [owner = threadId] = thread.cwd === null ? [] : await threadsIn(store.db, thread.cwd);
    return owner === threadId ? thread : threadFor(context, actor, scope, owner);
  }

  const pullRequestsFor = (actor: Actor): PullRequestsApi => ({
    async open(threadId, input = {}) {
      const thread = await ownerFor(actor, "approve", threadId);
      // The forges' tokens are the operator's, and a tenant chooses its repository's remote.
      requireOperator(actor);
      const request = parseRequest(pullRequestRequestSchema, input);
      const [last] = await runsFrom(store.db, thread.id, thread.run_count);
      const authority = { runId: last?.id ?? "", startedBy: actor.name, approver: actor.name };
      await inTurn(context, thread, () => publish(context, thread, { ...authority, decision: "approve" }, request));
      const record = await findRecord(store.db, thread.id);
      if (!record) throw notFound("thread", threadId);
      return describe(record);
    },
    status: async (threadId) => statusOf(await ownerFor(actor, "read", threadId)),
  });

  return {
    api: (actor) => ({
      pullRequests: pullRequestsFor(actor),
      repositoryAt(url) {
        requireScope(actor, "admin");
        requireUnlimited(actor);
        return repositoryAt(context, url);
      },
    }),
    embedded: ["pullRequests"],
    // Even with no forge here, since a worker's settings may lack those of the server that will push.
    onEvent: ({ type, runId }, threadId) => (type === "run.completed" ? [(trx) => markDue(trx, threadId, runId)] : []),
    ...(settings.forges.length > 0 && { start: () => startUpdates(context) }),
  };
}
