import type { Toolbox } from "../../policy/tools.js";
import type { Flow, Routing, Step } from "../../protocol/flows.js";
import { HANDOFF_STATUSES } from "../../protocol/handoff.js";
import type { YamlPath } from "../../util/yaml.js";
import { checkGraph, type FaultAt } from "./graph.js";
import { INPUT_NAME, inputsNamedIn, variableOf } from "./inputs.js";
import type { WrittenFlow, WrittenStep } from "./schema.js";

const DEFAULT_ITERATIONS = 5;
/** As a target it ends the flow, unless a step has this id. */
const END = "end";
const VALUES_OF_FIELD: Record<string, readonly string[]> = {
  status: HANDOFF_STATUSES,
  can_further_iteration_help: ["true", "false"],
};

/** What one step is read against. Its `faultAt` takes paths inside the step, and names the step. */
interface Surroundings {
  ids: readonly string[];
  following: string | null;
  inputs: Flow["inputs"];
  faultAt: FaultAt;
}

function readRouting(
  { routing = { kind: "linear" } }: WrittenStep,
  { ids, following, faultAt }: Surroundings,
): Routing {
  const stepAt = (path: YamlPath, id: string): string => {
    if (ids.includes(id)) return id;
    throw faultAt(["routing", ...path], `unknown target "${id}". The steps are ${ids.join(", ")}.`);
  };
  const targetAt = (path: YamlPath, id: string | null): string | null =>
    id === null || (id === END && !ids.includes(END)) ? null : stepAt(path, id);

  if (routing.kind === "branch") {
    const routes = Object.entries(routing.branches).map(([route, id]) => [route, targetAt(["branches", route], id)]);
    return { kind: "branch", branches: Object.fromEntries(routes) };
  }
  const next = routing.next === undefined ? following : targetAt(["next"], routing.next);
  if (routing.kind === "linear") return { kind: "linear", next };

  const field = routing.loop_condition_field ?? "status";
  const possible = VALUES_OF_FIELD[field];
  const values = (routing.loop_success_values ?? ["VERIFIED"]).map((value, index) => {
    const known = possible ? possible.find((each) => each.toLowerCase() === value.toLowerCase()) : value;
    if (known !== undefined) return known;
    const message = `${field} is never "${value}". Choose loop_success_values from ${possible?.join(", ")}.`;
    throw faultAt(["routing", "loop_success_values", index], message);
  });
  return {
    kind: "microloop",
    next,
    loop_target: stepAt(["loop_target"], routing.loop_target),
    loop_condition_field: field,
    loop_success_values: values,
    max_iterations: routing.max_iterations ?? DEFAULT_ITERATIONS,
  };
}

function readStep(step: WrittenStep, surroundings: Surroundings, known: Toolbox): Step {
  const { inputs, faultAt } = surroundings;
  const undeclared = inputsNamedIn(step.role).find((name) => !Object.hasOwn(inputs, name));
  if (undeclared) throw faultAt(["role"], `unknown input "${undeclared}". Declare it under inputs.`);
  const [inCommand] = inputsNamedIn(step.verify ?? "");
  if (inCommand)
    throw faultAt(["verify"], `an input is never pasted into a command. Write "$${variableOf(inCommand)}".`);
  if (step.max_attempts !== undefined && step.routing?.kind === "microloop")
    throw faultAt(["max_attempts"], "a microloop's max_iterations bounds its attempts. Remove max_attempts.");

  const tools = step.tools?.map((name, index) => {
    const tool = known.spell(name);
    if (tool) return tool;
    throw faultAt(["tools", index], known.unknown(name));
  });
  return { ...step, ...(tools && { tools: [...new Set(tools)] }), routing: readRouting(step, surroundings) };
}

function readInputs({ inputs = {} }: WrittenFlow, faultAt: FaultAt): Flow["inputs"] {
  const variables = Object.keys(inputs).map(variableOf);
  const entries = Object.entries(inputs).map(([name, input], index) => {
    if (!INPUT_NAME.test(name))
      throw faultAt(["inputs", name], `input "${name}": use up to 64 letters, digits and _, beginning with a letter.`);
    if (variables.indexOf(variableOf(name)) < index)
      throw faultAt(["inputs", name], `input "${name}" differs from another only in letter case. Rename one.`);
    return [name, input ?? {}];
  });
  return Object.fromEntries(entries);
}

/** Checks all that the schema cannot see, and fills in the defaults. */
export function checkFlow(written: WrittenFlow, faultAt: FaultAt, tools: Toolbox): Flow {
  const ids = written.steps.map(({ id }) => id);
  const twin = ids.findIndex((id, index) => ids.indexOf(id) < index);
  if (twin >= 0) throw faultAt(["steps", twin, "id"], `duplicate step id "${ids[twin]}". Give each step its own.`);

  const inputs = readInputs(written, faultAt);
  const steps = written.steps.map((step, index) =>
    readStep(
      step,
      {
        ids,
        inputs,
        following: ids[index + 1] ?? null,
        faultAt: (path, message) => faultAt(["steps", index, ...path], `step "${step.id}": ${message}`),
      },
      tools,
    ),
  );
  checkGraph(steps, faultAt);
  return { ...written, title: written.title ?? written.key, inputs, steps };
}
