import { LongreinError } from "../../protocol/errors.js";
import type { Agent, Settings } from "../settings/types.js";

/** The one way to an agent. Those of the settings have no `version`. */
export function agentNamed(settings: Settings, name: string, version?: number): Agent {
  const agent = settings.agents.get(name);
  if (agent && agent.version === version) return agent;
  const known = [...settings.agents.keys()].join(", ");
  const message = agent
    ? `Agent "${name}" has no version ${version}.`
    : `There is no agent "${name}". Choose one of: ${known}.`;
  throw new LongreinError("invalid", "unknown_agent", message);
}

/** Throws if the agent's runs may not choose this model. */
export function checkModel({ name, model: own, models }: Agent, model: string | undefined): void {
  const allowed = models && [...new Set([own, ...models])];
  if (model === undefined || !allowed || allowed.some((each) => each.toLowerCase() === model.toLowerCase())) return;
  const message = `Agent "${name}" may not use the model "${model}". Choose one of: ${allowed.join(", ")}.`;
  throw new LongreinError("invalid", "model_not_allowed", message, { details: { known: allowed } });
}
