import { z } from "zod";
import { isRecord } from "../protocol/errors.js";
import { type Handoff, handoffSchema, type RoutingSignal, routingSignalSchema } from "../protocol/handoff.js";

/** How often a handoff or a routing signal is asked for before the step fails. */
export const MAX_ASKS = 3;

export type JsonSchema = Record<string, unknown>;
export type StepIdentity = Pick<Handoff, "step_id" | "flow_key" | "run_id">;

/** One way out of a step. */
export interface RouteOffer {
  decision: RoutingSignal["decision"];
  /** Left out where the flow ends. */
  stepId?: string;
  /** The name of a branch. */
  route?: string;
}

/** Names no draft, so that validators for draft 7 and for 2020-12 both take it. Unknown keys pass, and are dropped. */
function jsonSchemaOf(schema: z.ZodType): JsonSchema {
  const { $schema, ...body } = z.toJSONSchema(schema, { io: "input" });
  return body;
}

export const HANDOFF_ENVELOPE_SCHEMA: JsonSchema = jsonSchemaOf(handoffSchema);
export const ROUTING_SIGNAL_SCHEMA: JsonSchema = jsonSchemaOf(routingSignalSchema);

/** What Finalize asks the model for. Whatever it says of changed files is dropped, so any form of that will do. */
export const FINALIZE_SCHEMA: JsonSchema = jsonSchemaOf(
  handoffSchema.extend({ file_changes: z.unknown().optional().describe("Measured by Longrein. Leave it out.") }),
);

/** The handoff in an answer that matches `FINALIZE_SCHEMA`. Who wrote it, and when, is not left to the model. */
export function toHandoff(answer: unknown, identity: StepIdentity): Handoff {
  const { file_changes, ...said } = isRecord(answer) ? answer : {};
  return handoffSchema.parse({ ...said, ...identity, timestamp: new Date().toISOString() });
}

export function finalizePrompt({ step_id, flow_key, run_id }: StepIdentity): string {
  return [
    "The work of this step is over, and nothing more can be changed. Now write its handoff.",
    "Later steps will see the handoff and the files, and nothing of this conversation.",
    "Report only what happened: say VERIFIED only if you checked the result and it held.",
    `Use these values: ${JSON.stringify({ step_id, flow_key, run_id })}`,
  ].join("\n");
}

function describeOffer({ decision, stepId, route }: RouteOffer): string {
  return `- ${JSON.stringify({ decision, route, next_step_id: stepId })}${stepId === undefined ? " ends the flow" : ""}`;
}

export function routePrompt(offers: readonly RouteOffer[]): string {
  return [
    "Now give the routing signal: where should the flow go from here? Nothing more can be changed.",
    ...(offers.length > 0 ? ["These are the only ways:", ...offers.map(describeOffer)] : []),
    "Set needs_human only if a person must decide before the flow goes on.",
  ].join("\n");
}

/** The one offer that a signal names. Every part that the signal gives must agree with it. */
export function chosenOffer(signal: RoutingSignal, offers: readonly RouteOffer[]): RouteOffer | undefined {
  const agreeing = offers.filter(
    ({ decision, stepId, route }) =>
      decision === signal.decision &&
      (!signal.next_step_id || signal.next_step_id === stepId) &&
      (!signal.route || route === undefined || signal.route === route),
  );
  return new Set(agreeing.map(({ stepId }) => stepId)).size === 1 ? agreeing[0] : undefined;
}

/** Why a signal for which `chosenOffer` finds nothing is refused. */
export function routeFault({ decision, route, next_step_id }: RoutingSignal, offers: readonly RouteOffer[]): string {
  const chosen = JSON.stringify({ decision, route, next_step_id });
  return [`${chosen} does not name a way that this flow offers. Choose one of:`, ...offers.map(describeOffer)].join(
    "\n",
  );
}

/** Asks again after a missing or invalid answer. */
export function askAgainPrompt(prompt: string, fault: string): string {
  return `Your last answer could not be used: ${fault}\n\n${prompt}`;
}
