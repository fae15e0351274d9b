import type { ToolInput } from "../../protocol/events.js";
import type { Flow, Step, StepVisit } from "../../protocol/flows.js";

export const CHOICES = { goOn: "Go on", retry: "Try again", stop: "Stop" } as const;

function says(answer: string, label: string): boolean {
  return answer.trim().toLowerCase() === label.toLowerCase();
}

/** What a person's answer asks for. Words of their own mean another try, with those words as guidance. */
export function choiceOf(answer: string): keyof typeof CHOICES {
  return says(answer, CHOICES.goOn) ? "goOn" : says(answer, CHOICES.stop) ? "stop" : "retry";
}

export function isGuidance(answer: string): boolean {
  return !Object.values(CHOICES).some((label) => says(answer, label));
}

/** The step where "Try again" begins. */
export function retryTarget({ id, routing }: Step, { pause }: StepVisit): string {
  return routing.kind === "microloop" && pause?.cause === "attempts_spent" ? routing.loop_target : id;
}

/** The AskUserQuestion call that makes a pause an ordinary approval. */
export function pauseCall(flow: Flow, step: Step, visit: StepVisit): ToolInput {
  const routes = step.routing.kind === "branch" ? Object.keys(step.routing.branches) : [];
  const byName = routes.length > 0 ? ` To choose the route yourself, answer with its name: ${routes.join(", ")}.` : "";
  const options = [
    {
      label: CHOICES.retry,
      description: `Run "${retryTarget(step, visit)}" again. To guide it, answer in your own words.`,
    },
    { label: CHOICES.goOn, description: `Accept "${step.id}" as it stands.${byName}` },
    { label: CHOICES.stop, description: "End the flow as failed. It can be resumed." },
  ];
  const question = `Flow "${flow.key}" has paused. ${visit.pause?.reason} What should it do?`;
  return { questions: [{ question, header: "Flow paused", multiSelect: false, options }] };
}
