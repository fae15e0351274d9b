import { LongreinError } from "../../protocol/errors.js";
import type { Agent } from "../settings/types.js";

export function refusalOfModel({ name, model: own, models }: Agent, model: string): LongreinError | undefined {
  const allowed = models && [...new Set([own, ...models])];
  if (!allowed || allowed.some((each) => each.toLowerCase() === model.toLowerCase())) return undefined;
  const message = `Agent "${name}" may not use the model "${model}". Choose one of: ${allowed.join(", ")}.`;
  return new LongreinError("invalid", "model_not_allowed", message, { details: { known: allowed } });
}

/** Throws if the agent's runs may not choose this model. */
export function checkModel(agent: Agent, model: string | undefined): void {
  const refusal = model === undefined ? undefined : refusalOfModel(agent, model);
  if (refusal) throw refusal;
}
