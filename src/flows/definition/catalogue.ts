import { readdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Toolbox } from "../../policy/tools.js";
import { codeOf, LongreinError, messageOf } from "../../protocol/errors.js";
import type { Flow, FlowList } from "../../protocol/flows.js";
import { invalidRequest } from "../../protocol/parse.js";
import { dataAs } from "../../util/as-typed.js";
import { isFolder, isInside } from "../../util/paths.js";
import { parseYamlFile, readYamlBytes } from "../../util/yaml.js";
import { YamlAllowance } from "../../util/yaml-syntax.js";
import { checkFlow } from "./check.js";
import { doubtFlow } from "./doubts.js";
import { writtenFlowSchema } from "./schema.js";

const MAX_WORKSPACE_FLOWS = 200;
/** Listed for one flow. */
const MAX_WARNINGS = 20;

const INVALID_FLOW = "invalid_flow";
export const SHIPPED = fileURLToPath(new URL("../../../flows", import.meta.url));

export interface ReadFlow {
  flow: Flow;
  /** As `FILE:LINE: what may not be meant`. */
  warnings: string[];
}

export function readFlowFile(file: string, tools: Toolbox, allowance?: YamlAllowance): ReadFlow {
  let bytes: Uint8Array;
  try {
    bytes = readYamlBytes(file);
  } catch (error) {
    if (codeOf(error) === "ENOENT")
      throw new LongreinError("not_found", "flow_not_found", `There is no flow file at ${file}.`);
    throw new LongreinError("invalid", INVALID_FLOW, `${file} cannot be read as a flow file: ${messageOf(error)}`);
  }
  const { value, warnings, errorAt, warnAt } = parseYamlFile(bytes, writtenFlowSchema, file, INVALID_FLOW, allowance);
  const flow = checkFlow(value, errorAt, tools);
  doubtFlow(flow, warnAt);
  return { flow, warnings };
}

/** Checks a flow that was given as data. */
export function parseFlow(data: unknown, tools: Toolbox): Flow {
  const fault = (message: string): Error =>
    new LongreinError("invalid", INVALID_FLOW, `The flow is invalid: ${message}`);
  const parsed = writtenFlowSchema.safeParse(dataAs(writtenFlowSchema, data));
  if (!parsed.success) throw fault(invalidRequest(parsed.error).message);
  return checkFlow(parsed.data, (_path, message) => fault(message), tools);
}

/** The flows in a folder, of which no file may lead out of `boundary`. */
function flowsIn(folder: string, boundary: string, tools: Toolbox): Omit<FlowList, "nextCursor"> {
  const items: Flow[] = [];
  const problems: string[] = [];
  const warnings: string[] = [];
  const inBounds = (path: string): boolean => isInside(boundary, realpathSync(path));
  if (!isFolder(folder) || !inBounds(folder)) return { items, problems };
  const names = readdirSync(folder)
    .filter((name) => /^[^.].*\.ya?ml$/i.test(name))
    .sort();
  if (names.length > MAX_WORKSPACE_FLOWS)
    problems.push(`${folder}: only the first ${MAX_WORKSPACE_FLOWS} flows are read.`);
  const allowance = new YamlAllowance();
  for (const file of names.slice(0, MAX_WORKSPACE_FLOWS).map((name) => join(folder, name))) {
    try {
      if (!inBounds(file)) throw new Error(`${file} leads out of the workspace.`);
      const { flow, warnings: own } = readFlowFile(file, tools, allowance);
      if (items.some(({ key }) => key === flow.key))
        throw new Error(`${file}: another file has the key "${flow.key}".`);
      items.push(flow);
      warnings.push(...own.slice(0, MAX_WARNINGS));
    } catch (error) {
      problems.push(messageOf(error));
    }
  }
  return { items, problems, ...(warnings.length > 0 && { warnings }) };
}

/** A workspace's own flows, and the shipped ones. A workspace cannot pass off its own as a shipped one. */
export function listFlows(workspace: string | undefined, tools: Toolbox): FlowList {
  const shipped = flowsIn(SHIPPED, realpathSync(SHIPPED), tools);
  if (workspace === undefined) return { ...shipped, nextCursor: null };
  const own = flowsIn(join(workspace, ".longrein", "flows"), workspace, tools);
  const taken = own.items.filter(({ key }) => shipped.items.some((flow) => flow.key === key));
  return {
    ...own,
    items: [...own.items.filter((flow) => !taken.includes(flow)), ...shipped.items],
    nextCursor: null,
    problems: [
      ...own.problems,
      ...taken.map(({ key }) => `A shipped flow has the key "${key}". Give the workspace's another.`),
    ],
  };
}

export function findFlow(key: string, workspace: string | undefined, tools: Toolbox): Flow {
  const { items, problems } = listFlows(workspace, tools);
  const flow = items.find((each) => each.key === key);
  if (flow) return flow;
  const message = `There is no flow "${key}". The flows are ${items.map((each) => each.key).join(", ")}.`;
  throw new LongreinError("not_found", "flow_not_found", [message, ...problems].join("\n"));
}
