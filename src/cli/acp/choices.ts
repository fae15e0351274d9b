import type { SessionConfigOption, SessionMode, SessionModeState } from "@agentclientprotocol/sdk";
import type { AgentSummary } from "../../protocol/agents.js";
import { runControlsSchema } from "../../protocol/control-schemas.js";
import { EFFORTS, type RunControls } from "../../protocol/controls.js";
import { LongreinError } from "../../protocol/errors.js";

/** Stands for a control that is left to the agent. */
const DEFAULT = "default";
const MODEL_ALIASES = ["opus", "sonnet", "haiku"];

/** No mode loosens the policy: an editor cannot ask for less than the server does. */
const MODES: SessionMode[] = [
  { id: DEFAULT, name: "Work", description: "Acts as the agent's policy allows, and asks where it says to." },
  { id: "plan", name: "Plan", description: "Changes nothing until you accept a plan." },
];

export function modesOf({ mode = DEFAULT }: { mode?: string }): SessionModeState {
  return { currentModeId: mode, availableModes: MODES };
}

function valuesOf(
  id: string,
  agent: AgentSummary | undefined,
  controls: RunControls,
): { value: string; name: string }[] {
  const after = (own: string | undefined, others: readonly string[]): { value: string; name: string }[] => [
    { value: DEFAULT, name: own ?? "Default" },
    ...[...new Set(others)].filter((value) => value !== own).map((value) => ({ value, name: value })),
  ];
  if (id === "mode") return MODES.map(({ id: value, name }) => ({ value, name }));
  if (id === "model") return after(agent?.model, [agent?.models ?? MODEL_ALIASES, controls.model ?? []].flat());
  return id === "effort" ? after(agent?.effort, EFFORTS) : [];
}

export function configOptionsOf(agent: AgentSummary | undefined, controls: RunControls): SessionConfigOption[] {
  const selects = [
    { id: "mode", name: "Mode", category: "mode" },
    { id: "model", name: "Model", category: "model" },
    { id: "effort", name: "Effort", category: "thought_level" },
  ] as const;
  return selects.map((select) => {
    const options = valuesOf(select.id, agent, controls);
    const currentValue = options.find(({ value }) => value === controls[select.id])?.value ?? DEFAULT;
    return { ...select, type: "select", options, currentValue };
  });
}

/** The controls, with the one that the person has set. */
export function withChoice(
  agent: AgentSummary | undefined,
  controls: RunControls,
  id: string,
  value: unknown,
): RunControls {
  const offered = valuesOf(id, agent, controls).map((each) => each.value);
  if (offered.some((each) => each === value))
    return runControlsSchema.parse({ ...controls, [id]: value === DEFAULT ? undefined : value });
  const message =
    offered.length > 0 ? `The ${id} must be one of: ${offered.join(", ")}.` : "The options are mode, model and effort.";
  throw new LongreinError("invalid", "invalid_request", message);
}
