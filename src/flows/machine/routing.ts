import type { Step, StepVisit } from "../../protocol/flows.js";
import type { RoutingSignal } from "../../protocol/handoff.js";
import { chosenOffer, type RouteOffer } from "../handoff.js";
import type { Move } from "./moves.js";
import { CHOICES, choiceOf, retryTarget } from "./pause.js";
import { offersOf } from "./tasks.js";

const DEFAULT_ATTEMPTS = 3;

/** A move, and what it adds to the step's record. */
export interface Ruling {
  move: Move;
  changes?: Partial<StepVisit>;
}

type Way = Pick<RoutingSignal, "decision" | "route"> & { stepId: string | null };

function go(routedBy: "flow" | "person", { decision, stepId, route }: Way, reason: string): Ruling {
  const routing = { decision, reason, confidence: 1, needs_human: false, next_step_id: stepId, route };
  return { move: { to: "step", stepId }, changes: { routing, routedBy } };
}

function onward(routedBy: "flow" | "person", stepId: string | null, reason: string): Ruling {
  return go(routedBy, { decision: stepId === null ? "terminate" : "advance", stepId }, reason);
}

export function pauseFor(cause: NonNullable<StepVisit["pause"]>["cause"], reason: string): Ruling {
  return { move: { to: "phase", phase: "pause" }, changes: { pause: { cause, reason, answer: null } } };
}

/** Why the step has not passed, if it has not. */
function shortfallOf({ routing }: Step, { handoff, verification }: StepVisit): string | undefined {
  if (verification && !verification.passed) return "its verify command failed";
  if (routing.kind !== "microloop") return undefined;
  const value = String(handoff?.[routing.loop_condition_field] ?? "missing");
  return routing.loop_success_values.includes(value)
    ? undefined
    : `its ${routing.loop_condition_field} is ${value.slice(0, 64)}`;
}

/** Where a step goes once it has handed off and been checked. Only a branch leaves that to the model. */
export function afterChecks(step: Step, visit: StepVisit): Ruling {
  const { id, routing } = step;
  const shortfall = shortfallOf(step, visit);
  if (shortfall === undefined) {
    if (routing.kind === "branch") return { move: { to: "phase", phase: "route" } };
    return onward(
      "flow",
      routing.next,
      routing.kind === "microloop" ? "The loop's condition is met." : "The flow goes one way from here.",
    );
  }
  const loop = routing.kind === "microloop" ? routing : undefined;
  const limit = loop?.max_iterations ?? step.max_attempts ?? DEFAULT_ATTEMPTS;
  const unpassed = `Step "${id}" has not passed on attempt ${visit.attempt} of ${limit}: ${shortfall}`;
  if (visit.attempt >= limit) return pauseFor("attempts_spent", `${unpassed}.`);
  // A step that wrongly believed it was done also sees no use in more.
  if (
    visit.handoff?.can_further_iteration_help === false &&
    visit.handoff.status !== "VERIFIED" &&
    !visit.verification?.overruled
  )
    return pauseFor("attempts_spent", `${unpassed}, and it says that another would not help.`);
  return go("flow", { decision: "loop", stepId: loop?.loop_target ?? id }, `${unpassed}.`);
}

/** The way that a signal names. One that names a branch's route or step has chosen it, whatever verb it used. */
export function wayOf(signal: RoutingSignal, step: Step): RouteOffer | undefined {
  const named = signal.decision !== "terminate" && Boolean(signal.route || signal.next_step_id);
  return chosenOffer(named ? { ...signal, decision: "branch" } : signal, offersOf(step));
}

/** Where a paused step goes on a person's answer. */
export function afterAnswer(step: Step, visit: StepVisit, answer: string): Ruling {
  const { id, routing } = step;
  if (routing.kind === "branch" && Object.hasOwn(routing.branches, answer)) {
    const way = { decision: "branch", route: answer, stepId: routing.branches[answer] ?? null } as const;
    return go("person", way, "A person chose the route.");
  }
  const choice = choiceOf(answer);
  if (choice === "stop")
    return { move: { to: "failure", code: "stopped", message: `A person stopped the flow at step "${id}".` } };
  const reason = `A person answered "${CHOICES[choice]}".`;
  if (choice === "retry") return go("person", { decision: "loop", stepId: retryTarget(step, visit) }, reason);
  if (routing.kind !== "branch") return onward("person", routing.next, reason);
  const proposed = visit.routing && wayOf(visit.routing, step);
  return proposed
    ? { move: { to: "step", stepId: proposed.stepId ?? null } }
    : { move: { to: "phase", phase: "route" } };
}
