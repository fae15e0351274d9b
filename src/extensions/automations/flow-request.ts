import { variableOf } from "../../flows/definition/inputs.js";
import { LongreinError } from "../../protocol/errors.js";
import { type Flow, type FlowRunRequest, MAX_INPUT_LENGTH } from "../../protocol/flows.js";
import { shorten } from "../../util/text.js";

const ADDED_INPUT = "delivery";

/** Gives what was delivered to the flow's first input that has no value. A flow with no such input gains one. */
export function withDelivery(
  flow: Flow,
  inputs: Record<string, string> = {},
  delivered: string | undefined,
): Pick<FlowRunRequest, "inputs"> & { flow: Flow } {
  if (delivered === undefined) return { flow, inputs };
  const lacksValue = ([name, input]: [string, { default?: string }]): boolean =>
    input.default === undefined && !Object.hasOwn(inputs, name);
  const [name = ADDED_INPUT] = Object.entries(flow.inputs).find(lacksValue) ?? [];
  const checker = flow.steps.find(({ verify = "" }) => new RegExp(`\\b${variableOf(name)}\\b`).test(verify));
  if (checker) {
    const message = `The check of step "${checker.id}" uses the input "${name}", which would hold what is delivered and could be run as a command. Give it a value in inputs.`;
    throw new LongreinError("invalid", "delivery_in_command", message);
  }
  return {
    flow: { ...flow, inputs: { ...flow.inputs, [name]: flow.inputs[name] ?? {} } },
    inputs: { ...inputs, [name]: shorten(delivered, MAX_INPUT_LENGTH - 100) },
  };
}
