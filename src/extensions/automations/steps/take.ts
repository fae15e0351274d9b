// A firing's life: checking → pending → starting → running → reporting → done. `queue.ts` takes it out of `pending`.
import { codeOf, LongreinError, messageOf } from "../../../protocol/errors.js";
import { STORAGE_FAILED, STORAGE_UNREACHABLE } from "../../../store/store.js";
import { summaryOf } from "../firings.js";
import type { Phase } from "../tables.js";
import { check } from "./check.js";
import { costOf, end, finish } from "./finish.js";
import { HoldLost, NotYet, type Step } from "./hold.js";
import { report } from "./report.js";
import { start } from "./start.js";

/** The wait after each failure that may pass. The last is repeated, for about four hours in all. */
export const RETRY_SECONDS = [1, 2, 5, 15, 60, 180, 600];
const MAX_ATTEMPTS = 30;

const STEPS: Partial<Record<Phase, (step: Step) => Promise<void>>> = {
  checking: check,
  starting: start,
  running: finish,
  reporting: report,
};
/** What was asked for is no longer wanted, which is no fault of the automation's. */
const OVERTAKEN = ["pull_request_merged", "pull_request_closed", "thread_not_found", "run_not_found"];

function mayPass(error: unknown): boolean {
  if (!(error instanceof LongreinError)) return false;
  return error.kind === "unavailable" || error.kind === "rate_limited" || error.code === "thread_busy";
}

async function recordFailure(step: Step, error: unknown): Promise<void> {
  const { hold } = step;
  const { phase, status, attempts, detail } = hold.firing;
  const problem = { code: codeOf(error) ?? "internal_error", message: messageOf(error) };
  // Why the work failed matters more than why that could not be told.
  const shown = { ...detail, problem: phase === "reporting" && status !== "completed" ? detail.problem : problem };
  if (mayPass(error) && attempts < MAX_ATTEMPTS) return hold.advance({ attempts: attempts + 1, detail: shown });
  if (phase === "reporting") return hold.advance({ phase: "done", detail: shown });
  // Anyone can cause an event, so one that could not be checked must not count towards a pause.
  if (phase === "checking") return hold.advance({ phase: "done", status: "failed", detail: shown });
  const cost = await costOf(step);
  const pauses = error instanceof LongreinError && error.details.pauses === true;
  if (!OVERTAKEN.includes(problem.code)) return end(step, { status: "failed", problem, pauses }, cost);
  const ending = phase === "starting" ? "skipped" : "cancelled";
  await hold.advance({ phase: "done", status: ending, cost_usd: cost, detail: summaryOf(shown) });
}

/** Takes a held firing's next step, and lets go of it. False if there was nothing to do yet. */
export async function takeStep(step: Step): Promise<boolean> {
  const { hold, onError } = step;
  try {
    await STEPS[hold.firing.phase]?.(step);
  } catch (error) {
    if (error instanceof HoldLost || codeOf(error) === STORAGE_UNREACHABLE || codeOf(error) === STORAGE_FAILED)
      throw error;
    if (error instanceof NotYet) return hold.save({ holder: null }).then(() => false);
    if (!(error instanceof LongreinError)) onError(error);
    await recordFailure(step, error);
  }
  return true;
}
