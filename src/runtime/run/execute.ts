import type { Boxes } from "../../box/boxes.js";
import type { EnginePool } from "../../engine/pool.js";
import { LongreinError } from "../../protocol/errors.js";
import { fromJson } from "../../store/schema.js";
import type { Plan } from "../plan/types.js";
import { Attempt, type Shutdown } from "./attempt.js";
import { finishRun, pauseRun } from "./finish.js";
import type { Ending, Job, Pause } from "./job.js";
import { endingFromCalls, spentBudget } from "./limits.js";
import { isDelegation } from "./recap.js";
import { freshStart, recover, type Start } from "./recovery.js";
import { withEngine } from "./thread-engine.js";

/** Crashes in a row, with no tool result between them, after which a run fails. */
export const MAX_CRASHES = 4;

/** What a worker lends a run. */
export interface Means {
  plan(): Promise<Plan>;
  pool: EnginePool;
  boxes: Boxes;
  shutdown(): Shutdown | undefined;
}

/** A run's story. It takes a claimed run as far as it can go: to its end, or to a pause, after which it comes here again. */
export async function executeRun(job: Job, { pool, boxes, shutdown, ...means }: Means): Promise<void> {
  const { run, brief, recap } = job;
  if (run.cancel_requested || (job.inherited && brief.endsWithProcess)) return endRun(job, { kind: "cancelled" });

  // 1. Work out its set-up, from its agent, its request and what is on disk now.
  const plan = await means.plan().then((planned) => withModel(planned, recap.fallbackModel), asFailure);
  if ("kind" in plan) return endRun(job, plan);

  // 2. Begin it. Or, after a pause or a crash, bring its transcript into line with its log, which may settle it.
  const isNew = run.next_seq === 0;
  if (isNew && run.position === 1 && plan.deservesSpare) pool.wantSpare(plan);
  if (run.crashes > 0) pool.tidy(plan.spec, { afterKill: true });
  const start = isNew ? begin(job, plan) : await resume(job, plan);
  if ("kind" in start) return leave(job, start);

  // 3. Work on an engine until the run ends, parks or loses it.
  const outcome =
    (await spentBudget(job, plan)) ??
    (await withEngine(job, plan, pool, (engine) => new Attempt(job, plan, engine, boxes, start, shutdown)));

  // 4. Record how it ended. Calls that were to be served again are in no transcript yet, and perhaps neither is the prompt.
  // Nor is the work of a subagent that was cut short.
  const lacksCalls = recap.openCalls.some((call) => !isNew || isDelegation(call));
  if (outcome.kind !== "paused" && lacksCalls) await recover(job, plan, outcome);
  await leave(job, outcome);
}

/** Ends a claimed run with no engine. */
export async function endRun(job: Job, ending: Ending): Promise<void> {
  if (job.run.next_seq === 0) announce(job, undefined);
  else await recover(job, undefined, ending);
  await finishRun(job, ending);
}

/** What is wrong with a run's own set-up, such as a folder or an agent that has gone, fails the run. */
function asFailure(error: unknown): Ending {
  if (!(error instanceof LongreinError) || error.kind !== "invalid") throw error;
  return { kind: "failed", code: error.code, message: error.message };
}

function withModel(plan: Plan, model: string | undefined): Plan {
  return model === undefined ? plan : { ...plan, spec: { ...plan.spec, model } };
}

function announce({ run, thread, brief, journal }: Job, plan: Plan | undefined): void {
  journal.emit({ type: "run.started", payload: { threadId: thread.id, skills: plan?.opening.skills ?? [] } });
  journal.bill();
  const by = brief.isFromPerson ? run.started_by : undefined;
  if (brief.isReaction) journal.notice(brief.prompt);
  else journal.emit({ type: "ui.message.user", payload: { text: brief.prompt, imageCount: brief.imageCount, by } });
  for (const event of plan?.opening.events ?? []) journal.emit(event);
}

function begin(job: Job, plan: Plan): Start {
  announce(job, plan);
  job.journal.setStatus("running");
  return freshStart(job, plan);
}

async function resume(job: Job, plan: Plan): Promise<Start | Ending | Pause> {
  const { run, recap, journal } = job;
  const reason = run.pause_reason === null ? "The process that ran it stopped." : fromJson<string>(run.pause_reason);
  const message = `The run crashed ${run.crashes} times in a row. ${reason}`;
  // Time spent waiting for a person is not what crashes a run.
  const givingUp =
    run.crashes >= MAX_CRASHES && !recap.isWaiting
      ? ({ kind: "failed", code: "engine_crashed", message } as const)
      : undefined;
  const start = await recover(job, plan, givingUp);
  // A call that was asked for beside the structured answer is still owed its run.
  const settled = (recap.openCalls.length === 0 && endingFromCalls(job, plan)) || givingUp;
  if (settled) return settled;
  // One agent's wait holds up no other.
  const othersMayWork = recap.openCalls.some(isDelegation) && run.crashes < MAX_CRASHES;
  if (
    recap.isWaiting &&
    !othersMayWork &&
    !recap.openCalls.some(({ wait, started }) => wait && !wait.open && !started)
  ) {
    journal.update({ crashes: 0 });
    return { kind: "paused", reason, parked: true };
  }
  const payload = { message: `${reason} The run goes on.`, discardedMessageIds: [...recap.latestMessages.keys()] };
  // Each try of an outage has been announced already.
  const isRetry = recap.outage && recap.latestMessages.size === 0 && recap.turn === recap.turnOfLastCall;
  if (!isRetry) journal.emit({ type: "run.resumed", payload });
  journal.setStatus(recap.isWaiting ? "waiting" : "running");
  return start;
}

function leave(job: Job, outcome: Ending | Pause): Promise<void> {
  return outcome.kind === "paused" ? pauseRun(job, outcome) : finishRun(job, outcome);
}
