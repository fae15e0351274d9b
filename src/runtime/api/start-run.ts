import { LongreinError } from "../../protocol/errors.js";
import { parseRequest } from "../../protocol/parse.js";
import { type Run, type RunRequest, runRequestSchema } from "../../protocol/runs.js";
import { findKey, saveKey } from "../../store/idempotency.js";
import { countQueuedRuns, describeRun, type RunRow, readRequest, unfinishedRuns } from "../../store/runs.js";
import type { Db } from "../../store/schema.js";
import { addSteer } from "../../store/steers.js";
import { findTenant, limitsOfTenant } from "../../store/tenants.js";
import type { ThreadRow } from "../../store/threads.js";
import { invocationIn } from "../../workspaces/setup/commands.js";
import { type Actor, requireScope } from "../actor.js";
import type { StartOptions } from "../core.js";
import { announceQueued, appendRun, lockThread } from "../dispatch/enqueue.js";
import { agentOf } from "../plan/agents.js";
import { checkedFolderOf, folderOf } from "../plan/folder.js";
import { isTrusted } from "../plan/judge.js";
import { checkModel } from "../plan/models.js";
import { ToolChoice } from "../plan/tool-choice.js";
import { setupFilesOf } from "../plan/workspace-rules.js";
import { openPlugins, pluginsOf, pluginsOnDisk } from "../plugins/plugins.js";
import { Recap } from "../run/recap.js";
import type { Settings } from "../settings/types.js";
import { claimDisk } from "../tenants/disk.js";
import { threadFor } from "./access.js";
import { cancelRun } from "./cancel.js";
import type { ApiContext } from "./context.js";
import { hashKeyed, keyReused } from "./idempotency.js";

const MAX_TRACEPARENT_LENGTH = 55;
const MAX_STEERS_PER_RUN = 1000;

/** Refuses now what would only fail the run later. */
async function checkRunnable({ settings, hooks }: ApiContext, thread: ThreadRow, request: RunRequest): Promise<void> {
  const agent = agentOf(settings, thread);
  const workspace = checkedFolderOf(settings, thread);
  checkModel(agent, request.model);
  new ToolChoice(settings.tools, agent, request).check(isTrusted(settings, workspace));
  // The skills of a plugin are known only once it has been fetched.
  if (request.skills?.length || request.followSkills?.length) await openPlugins(settings, pluginsOf(settings, agent));
  for (const each of hooks)
    await each.check?.({
      threadId: thread.id,
      agent,
      workspace,
      userId: thread.user_id,
      tenant: thread.tenant,
      request,
    });
  if (request.outputSchema) await (await import("../tools/structured-output.js")).outputContract(request.outputSchema);
}

async function checkRoom(
  trx: Db,
  { limits, tenants }: Settings,
  { tenant }: ThreadRow,
  queue: readonly RunRow[],
): Promise<void> {
  const full = (message: string): LongreinError =>
    new LongreinError("rate_limited", "queue_full", `${message} Try again when some have ended.`, {
      details: { retryAfterSeconds: 5 },
    });
  const queued = queue.filter(({ status }) => status === "queued").length;
  if (queued >= limits.queuedRunsPerThread)
    throw full(`This thread has ${queued} runs queued (limits.queuedRunsPerThread).`);
  const most = (tenant === null ? limits : limitsOfTenant(await findTenant(trx, tenant), tenants)).queuedRuns;
  if ((await countQueuedRuns(trx, tenant)) >= most)
    throw full(`${most} runs are queued (${tenant === null ? "limits.queuedRuns" : "the tenant's queuedRuns"}).`);
}

/** A message can only join a run as it is set up, so one that asks for other settings is queued instead. */
async function canSteer(trx: Db, request: RunRequest, run: RunRow): Promise<boolean> {
  const { threadId, prompt, images, whenBusy, unattended, skills, followSkills, ...rest } = request;
  const { model, effort, mode, maxTurns, ...settings } = rest;
  const asksForMore =
    Boolean(skills?.length || followSkills?.length) || Object.values(settings).some((value) => value !== undefined);
  if (whenBusy !== "steer" || asksForMore || run.steer_count >= MAX_STEERS_PER_RUN) return false;
  const current = (await readRequest(trx, run.id)).request;
  const given = (["model", "effort", "mode", "maxTurns"] as const).filter((key) => request[key] !== undefined);
  if (current.needs?.work?.kind === "compact" || given.some((key) => request[key] !== current[key])) return false;
  return !mode || !(await Recap.read(trx, run.id, run.next_seq)).plan?.accepted;
}

export async function startRun(
  context: ApiContext,
  actor: Actor,
  input: RunRequest,
  options: StartOptions = {},
): Promise<Run> {
  const { store, settings } = context;
  requireScope(actor, "run");
  const request = parseRequest(runRequestSchema, input);
  const { idempotencyKey, messageId } = options;
  const needs = actor.actsFor
    ? { ...options.needs, alsoStartedBy: [...actor.actsFor, ...(options.needs?.alsoStartedBy ?? [])] }
    : options.needs;
  const key = idempotencyKey === undefined ? undefined : hashKeyed(actor, idempotencyKey, request);
  const target = await threadFor(context, actor, "run", request.threadId);
  const byOperator = (target.tenant !== null && actor.tenant === undefined) || undefined;
  const sender = { needs, personId: actor.person?.id, byOperator };
  const kept = messageId === undefined ? undefined : sender;
  await checkRunnable(context, target, request);
  await claimDisk(context, target.tenant, 0);
  // A command is filled in as its run starts, so it cannot join another.
  const isCommand =
    request.whenBusy === "steer" &&
    invocationIn(
      request.prompt,
      setupFilesOf(settings, folderOf(target)),
      pluginsOnDisk(settings, [agentOf(settings, target)]),
    ) !== undefined;
  const { threadId, whenBusy, images, ...wanted } = request;

  const { run, effect, queue } = await store.transaction(async (trx) => {
    const thread = await lockThread(trx, threadId, context.settings.home);
    const used = key && (await findKey(trx, key.key));
    if (used && used.request_hash !== key.request_hash) throw keyReused();
    if (used) return { run: await describeRun(trx, used.run_id), effect: "none", queue: [] } as const;
    const queue = await unfinishedRuns(trx, threadId);
    const [current] = queue;
    if (current && whenBusy === "reject") {
      const message = `The thread is busy with run ${current.id}. Wait for it, or choose another whenBusy.`;
      throw new LongreinError("conflict", "thread_busy", message, { details: { runId: current.id } });
    }
    const steered =
      current &&
      !isCommand &&
      (await canSteer(trx, request, current)) &&
      (await addSteer(trx, current.id, { text: request.prompt, images, by: actor.name, kept }, messageId));
    if (!steered && !(current && whenBusy === "interrupt")) await checkRoom(trx, settings, thread, queue);
    const traceparent = actor.traceparent?.slice(0, MAX_TRACEPARENT_LENGTH);
    const stored = { ...wanted, imageCount: images?.length, ...sender, traceparent };
    const owner = context.worker ? context.processId : null;
    const run = steered
      ? await describeRun(trx, current.id)
      : await appendRun(trx, thread, { id: messageId, request: stored, images, started_by: actor.name, owner });
    if (key && !(await saveKey(trx, { ...key, run_id: run.runId }))) throw keyReused();
    return { run, effect: steered ? "steered" : "queued", queue } as const;
  });

  if (effect === "steered") store.signals.publish({ kind: "control", runId: run.runId });
  // From the back, so that no cancelled run lets the next one start.
  if (whenBusy === "interrupt") for (const { id } of queue.toReversed()) await cancelRun(context, id);
  if (effect === "queued") announceQueued(context, run);
  return run;
}
