import { flowsApi } from "../../../flows/api.js";
import { hasPassed } from "../../../flows/passed.js";
import { codeOf, LongreinError } from "../../../protocol/errors.js";
import { ADMIN } from "../../../runtime/actor.js";
import type { ActorApi } from "../../../runtime/core.js";
import { findFlowRun, spentBy } from "../../../store/flows.js";
import { pullRequestsIn } from "../../../util/pull-requests.js";
import { shorten } from "../../../util/text.js";
import { type AutomationRecord, pausedFor, updateAutomation, withAutomation } from "../records.js";
import { MAX_ANSWER_LENGTH, type Outcome, reportOf } from "../reports.js";
import { actorFor, readerFor } from "../rights.js";
import type { AutomationRow } from "../tables.js";
import { NotYet, type Step } from "./hold.js";
import { titleOf } from "./start.js";

const PAUSE_AFTER_FAILURES = 3;
const PASSING_CODES = ["forge_unavailable", "forge_rate_limited", "thread_busy"];

function standingAfter({ fields, failures, paused }: AutomationRecord, outcome: Outcome): Partial<AutomationRow> {
  const { status, problem } = outcome;
  if (status !== "failed" || !problem) return { failures: status === "completed" ? 0 : failures };
  if (outcome.pauses) return pausedFor(problem);
  const count = failures + 1;
  if (paused || count < (fields.pauseAfterFailures ?? PAUSE_AFTER_FAILURES)) return { failures: count };
  const message = `It paused itself after ${count} failures in a row. The last: ${problem.message}`;
  return { failures: count, ...pausedFor({ code: "repeated_failures", message }) };
}

/** Records how a firing ended, and with that what is to be said on the forge and whether the automation pauses. */
export async function end({ core, automation, hold, onError }: Step, outcome: Outcome, costUsd: number): Promise<void> {
  const { detail } = hold.firing;
  const { status, problem, pullRequestUrl } = outcome;
  const ended = { ...detail, delivered: undefined, problem, pullRequestUrl, report: reportOf(outcome) };
  const standing = await withAutomation(core, automation.id, async (trx, latest) => {
    await hold.advance({ phase: detail.origin ? "reporting" : "done", status, cost_usd: costUsd, detail: ended }, trx);
    const changes = standingAfter(latest, outcome);
    await updateAutomation(trx, latest.id, changes);
    if (problem && (changes.paused || !outcome.isTold)) {
      const { id, name, agent, workspace, tenant, maker } = latest;
      await core.as(ADMIN).tellOfSetback?.(trx, hold.firing.id, {
        ...{ automation: name, automationId: id, agent, workspace, tenant },
        maker: maker?.actor.name ?? null,
        by: detail.by,
        code: problem.code,
        hasPaused: Boolean(changes.paused),
      });
    }
    return changes;
  });
  const message = `The automation "${automation.name}" has paused itself. ${problem?.message}`;
  if (standing?.paused) onError(new LongreinError("conflict", "automation_paused", message));
}

/** Opening it again finds the one that is there. With no change there is none, which is no failure. */
async function propose(step: Step, threadId: string, answer: string): Promise<string | undefined> {
  const { origin } = step.hold.firing.detail;
  const body = [shorten(answer.replaceAll("\0", ""), MAX_ANSWER_LENGTH), origin && `Closes #${origin.number}`];
  const api = step.core.as(await actorFor(step.core, step.automation));
  try {
    const request = { title: titleOf(step), body: body.filter(Boolean).join("\n\n") };
    return (await pullRequestsIn(api).open(threadId, request)).url;
  } catch (error) {
    if (codeOf(error) === "no_changes") return undefined;
    throw codeOf(error) === "thread_busy" ? new NotYet() : error;
  }
}

async function afterRun(step: Step, api: ActorApi, runId: string): Promise<Outcome> {
  const { status, error, text: answer, threadId } = await api.runs.get(runId);
  if (status !== "completed")
    return error ? { status: "failed", problem: error, isTold: true } : { status: "cancelled" };
  const { continues, fields } = step.hold.firing.detail;
  const open = continues ? (await pullRequestsIn(api).status(threadId)).pullRequest : null;
  if (!open)
    return {
      status,
      answer,
      pullRequestUrl: fields?.pullRequest ? await propose(step, threadId, answer) : undefined,
    };
  // The pull request pushes a completed run's work by itself, and tries again by itself.
  if (open.updating)
    throw open.problem ? new LongreinError("unavailable", open.problem.code, open.problem.message) : new NotYet();
  const problem = open.problem && !(await api.threads.branch(threadId)).pushed ? open.problem : undefined;
  return { status: problem ? "failed" : status, problem, answer, pullRequestUrl: open.url, isUpdate: true };
}

async function afterFlow(step: Step, flowRunId: string): Promise<Outcome> {
  const flowRun = await flowsApi(step.core, readerFor(step.automation)).getRun(flowRunId);
  const { status, error, steps, threadId, pullRequest } = flowRun;
  await step.hold.save({ run_id: steps.flatMap(({ runs }) => runs).at(-1)?.runId ?? null });
  if (status === "running" || status === "waiting") throw new NotYet();
  if (status !== "completed")
    return error ? { status: "failed", problem: error, isTold: true } : { status: "cancelled" };
  if (!hasPassed(flowRun))
    return {
      status: "failed",
      problem: { code: "flow_not_passed", message: "The flow's last step was not verified." },
      isTold: true,
    };
  const answer = steps.at(-1)?.handoff?.summary ?? "";
  const problem = pullRequest?.problem;
  if (!problem || problem.code === "no_changes")
    return { status, answer, pullRequestUrl: pullRequest?.url ?? undefined };
  if (!threadId || !PASSING_CODES.includes(problem.code)) return { status: "failed", problem };
  return { status, answer, pullRequestUrl: await propose(step, threadId, answer) };
}

/** Spending outlives a thread, so deleting one frees no budget. */
export async function costOf({ core, hold }: Step): Promise<number> {
  const { run_id, flow_run_id } = hold.firing;
  if (flow_run_id !== null) {
    const record = await findFlowRun(core.store.db, flow_run_id);
    return record ? spentBy(record).costUsd : 0;
  }
  const rows = await core.store.db
    .selectFrom("spending")
    .select("cost_usd")
    .where("run_id", "=", run_id ?? "")
    .execute();
  return rows.reduce((sum, row) => sum + row.cost_usd, 0);
}

/** For a firing whose run or flow has ended. */
export async function finish(step: Step): Promise<void> {
  const { run_id, flow_run_id } = step.hold.firing;
  const api = step.core.as(readerFor(step.automation));
  const outcome = await (flow_run_id ? afterFlow(step, flow_run_id) : afterRun(step, api, run_id ?? ""));
  await end(step, outcome, await costOf(step));
}
