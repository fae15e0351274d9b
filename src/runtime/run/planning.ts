// Plan mode. Whether it still holds is read from the run's log, so a park or a crash cannot end it.
import type { Topics } from "../../engine/topics.js";
import type { PolicyContext, ToolCall } from "../../policy/index.js";
import { onlyLooks } from "../../policy/only-looks.js";
import { SETTINGS_TOOL } from "../../protocol/box-tools.js";
import { MAX_PLAN_LENGTH, PLAN_TOOL, planIn } from "../../protocol/controls.js";
import type { Verdict } from "../../protocol/tiers.js";
import { IN_PLAN_MODE, PLAN_TOPIC } from "../../util/notes.js";
import { acceptedPlan } from "../tools/propose-plan.js";
import type { Job } from "./job.js";
import type { Call } from "./recap.js";

type Planned = Pick<Job, "brief" | "recap">;

function refused(reason: string): Verdict {
  return { tier: "forbidden", rule: "plan-mode", reason };
}

export function isPlanning({ brief, recap }: Planned): boolean {
  return brief.plansFirst && !recap.plan?.accepted;
}

export function planTopics({ brief, recap }: Planned): Topics {
  if (!brief.plansFirst) return {};
  return { [PLAN_TOPIC]: recap.plan?.accepted ? acceptedPlan(recap.plan.text) : IN_PLAN_MODE };
}

/** What plan mode leaves of the policy's verdict on a call. It only ever tightens. */
export function underPlanMode(
  job: Planned,
  { turn, parentToolId }: Call,
  call: ToolCall,
  place: PolicyContext,
  verdict: Verdict,
): Verdict {
  if (verdict.tier === "forbidden") return verdict;
  if (call.tool === PLAN_TOOL) {
    if (!isPlanning(job)) return refused("This is not plan mode, so go ahead with the work.");
    if (parentToolId) return refused("Only the main agent proposes the plan. Give it yours as your answer.");
    if (planIn({ toolName: call.tool, input: call.input }) === undefined)
      return refused(`Give the whole plan as \`plan\`, in at most ${MAX_PLAN_LENGTH} characters.`);
    return { ...verdict, tier: "confirm", reason: "Nothing changes until this plan is accepted." };
  }
  // A call that was made beside the proposal knew nothing of the person's edits.
  const isBefore = job.brief.plansFirst && turn <= (job.recap.turnOfAcceptance ?? Infinity);
  // The box asks a person about a change to settings that an earlier run's command has made.
  if (!isBefore || call.tool === SETTINGS_TOOL || onlyLooks(call, place)) return verdict;
  return refused(
    isPlanning(job)
      ? `Nothing may change in plan mode, and this call is not known to only read. Make it a step of the plan that you give to ${PLAN_TOOL}.`
      : "This call was made before the plan was accepted. Make it again if the accepted plan needs it.",
  );
}
