import { runFlow } from "../../src/flows/index.js";
import { calls, startRuntime } from "../support/runtime.js";

export const answer = (input: unknown) => calls("StructuredOutput", input);

export const handoff = (fields = {}) =>
  answer({
    step_id: "x",
    flow_key: "x",
    run_id: "x",
    status: "VERIFIED",
    summary: "Done.",
    confidence: 0.9,
    ...fields,
  });

export const signal = (fields = {}) =>
  answer({ decision: "branch", reason: "It fits.", confidence: 0.8, needs_human: false, ...fields });

/** Which step, attempt and phase a request belongs to, from the conversation alone. */
export function placeOf({ text }: { text: string }) {
  const [, step = "", attempt = "1"] =
    /You are step "([^"]+)" of the flow "[^"]+"(?:, on attempt (\d+))?/.exec(text) ?? [];
  const phase = text.includes("give the routing signal")
    ? "route"
    : text.includes("write its handoff")
      ? "finalize"
      : "work";
  return { step, attempt: Number(attempt), phase };
}

/** A model that plays `parts["STEP.PHASE"]`. Elsewhere it says "Done." and hands off VERIFIED. */
export function playing(parts = {}) {
  return (request) => {
    const { step, attempt, phase } = placeOf(request);
    const part = parts[`${step}.${phase}`];
    const reply = typeof part === "function" ? part({ ...request, attempt }) : part;
    return reply ?? (phase === "work" ? "Done." : handoff({ summary: `Summary of ${step}.` }));
  };
}

export const step = (id: string, fields = {}) => ({ id, role: `Role of ${id}.`, tools: ["Read"], ...fields });

export async function startFlows(parts = {}, options = {}) {
  const world = await startRuntime(playing(parts), options);
  const run = (flow, more = {}) => runFlow(flow, { runtime: world.runtime, workingDirectory: "app", ...more });
  return {
    world,
    run: (steps, { flow = {}, ...more } = {}) => run({ key: "demo", steps, ...flow }, more),
    resume: ({ flowRunId }, more = {}) => run({ resume: flowRunId }, more),
    requests: (id: string, phase: string) =>
      world.model.requests.filter((request) => placeOf(request).step === id && placeOf(request).phase === phase),
  };
}

export const path = ({ steps }) => steps.map(({ stepId, handoff }) => `${stepId}:${handoff?.status}`);

/** An `onApproval` that gives these answers in turn. */
export function answering(...replies: string[]) {
  return ({ input }) => ({ decision: "approve", answers: { [input.questions[0].question]: replies.shift() } });
}
