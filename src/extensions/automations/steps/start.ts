import { flowsApi } from "../../../flows/api.js";
import type { AutomationFields } from "../../../protocol/automations.js";
import { LongreinError } from "../../../protocol/errors.js";
import type { Actor } from "../../../runtime/actor.js";
import type { ActorApi } from "../../../runtime/core.js";
import { runsFrom } from "../../../store/runs.js";
import { pullRequestsIn, requireProposable } from "../../../util/pull-requests.js";
import { isolationOf } from "../definition.js";
import { type FiringRecord, firingsOf } from "../firings.js";
import { withDelivery } from "../flow-request.js";
import { type Delegated, secretOf } from "../records.js";
import { actorFor } from "../rights.js";
import type { Step } from "./hold.js";

export function titleOf({ automation, hold }: Step): string {
  const { detail, fired_at } = hold.firing;
  return detail.title ?? `${automation.name}, ${fired_at.slice(0, 16).replace("T", " ")} UTC`;
}

/** An issue has one open pull request at a time. With none, only a mention goes on with the conversation. */
async function threadOfIssue({ core, hold }: Step, api: ActorApi): Promise<string | undefined> {
  const { automation_id, lane, cause, detail } = hold.firing;
  const last = await firingsOf(core.store.db, automation_id)
    .select("thread_id")
    .where("lane", "=", lane ?? "")
    .where("run_id", "is not", null)
    .where("thread_id", "is not", null)
    .orderBy("created_at", "desc")
    .executeTakeFirst();
  if (!last?.thread_id) return undefined;
  const { pullRequest } = await pullRequestsIn(api).status(last.thread_id);
  const goesOn = pullRequest ? pullRequest.state === "open" : cause === "mention" && !detail.fields?.flow;
  return goesOn ? last.thread_id : undefined;
}

async function requireOpenPullRequest(api: ActorApi, threadId: string | null): Promise<void> {
  const { unavailable } = threadId
    ? await pullRequestsIn(api).status(threadId)
    : { unavailable: { code: "thread_not_found", message: "Its thread has been deleted." } };
  if (unavailable) throw new LongreinError("conflict", unavailable.code, unavailable.message);
}

function metadataOf({ automation, hold }: Step): Record<string, string> {
  return { automation: automation.name, firingId: hold.firing.id };
}

/** A process that held the firing before may have died just after making one. */
async function threadOfEarlierTry(step: Step, api: ActorApi): Promise<string | undefined> {
  return step.hold.isFirst ? undefined : (await api.threads.list({ metadata: metadataOf(step) })).items[0]?.threadId;
}

async function newThread(step: Step, api: ActorApi, fields: AutomationFields): Promise<string> {
  const { workingDirectory, agent, base, pullRequest } = fields;
  const metadata = metadataOf(step);
  const request = { workingDirectory, agent, base, isolation: isolationOf(fields), title: titleOf(step), metadata };
  const threadId = (await threadOfEarlierTry(step, api)) ?? (await api.threads.create(request)).threadId;
  if (pullRequest) await requireProposable(api, threadId, { isNew: true });
  await step.hold.save({ thread_id: threadId });
  return threadId;
}

async function startRun(step: Step, api: ActorApi, fields: AutomationFields): Promise<Partial<FiringRecord>> {
  const { id, thread_id, cost_usd: maxBudgetUsd, detail } = step.hold.firing;
  const threadId = thread_id ?? (await newThread(step, api, fields));
  const prompt = [!detail.continues && fields.prompt, detail.delivered].filter(Boolean).join("\n\n");
  const request = { threadId, prompt, maxBudgetUsd, unattended: fields.unattended, metadata: metadataOf(step) };
  return { run_id: (await api.runs.create(request, { idempotencyKey: id })).runId };
}

async function startFlow(
  step: Step,
  actor: Actor,
  key: string,
  fields: AutomationFields,
): Promise<Partial<FiringRecord>> {
  const { id, cost_usd: budget, detail } = step.hold.firing;
  const { workingDirectory = ".", agent, base, unattended } = fields;
  const flows = flowsApi(step.core, actor);
  const { flow, inputs } = withDelivery(await flows.get(key, { workingDirectory }), fields.inputs, detail.delivered);
  const started = await flows.start(
    {
      ...{ flow, inputs, workingDirectory, agent, base, unattended },
      isolation: isolationOf(fields),
      pullRequest: fields.pullRequest && { title: titleOf(step) },
      maxBudgetUsd: Math.min(budget, flow.max_budget_usd ?? budget),
    },
    { idempotencyKey: id },
  );
  return { flow_run_id: started.flowRunId, thread_id: started.threadId ?? started.steps[0]?.threadId ?? null };
}

async function startDelegated(step: Step, api: ActorApi, { order }: Delegated): Promise<void> {
  const { core, automation, hold } = step;
  if (!api.startScheduled) throw new LongreinError("conflict", "not_supported", "This build has no deployments.");
  const threadId = await api.startScheduled({
    schedule: automation.name,
    order,
    secret: secretOf(core, automation),
    metadata: metadataOf(step),
    threadId: await threadOfEarlierTry(step, api),
  });
  const [run] = await runsFrom(core.store.db, threadId, 1);
  const detail = { ...hold.firing.detail, startedThreadId: threadId, problem: undefined };
  await hold.advance({ thread_id: threadId, run_id: run?.id, phase: "running", status: "running", detail });
}

/** The firing's id is the idempotency key, so however often this is tried there is one run. */
export async function start(step: Step): Promise<void> {
  const { core, automation, hold } = step;
  const { lane, thread_id, detail } = hold.firing;
  const { fields = automation.fields } = detail;
  const actor = await actorFor(core, automation, detail.by);
  const api = core.as(actor);
  if (automation.delegated) return startDelegated(step, api, automation.delegated);
  if (detail.origin?.isPullRequest) await requireOpenPullRequest(api, thread_id);
  if (lane !== null && thread_id === null) {
    const earlier = (await threadOfIssue(step, api)) ?? null;
    await hold.save({ thread_id: earlier, detail: { ...detail, continues: earlier !== null } });
  }
  const flow = hold.firing.detail.continues ? undefined : fields.flow;
  const started = await (flow === undefined ? startRun(step, api, fields) : startFlow(step, actor, flow, fields));
  const kept = { ...hold.firing.detail, delivered: undefined, problem: undefined };
  await hold.advance({ ...started, phase: "running", status: "running", detail: kept });
}
