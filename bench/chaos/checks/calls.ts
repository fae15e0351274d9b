import type { EventPayload, EventType } from "../../../src/protocol/events.js";
import { type Act, actOf, answerFor, callsOf, markerPrefix, subJobOf, valueFor } from "../jobs.js";
import { decisionsOn, eventsOf, eventsOfCall, type Faults, isCompleted } from "./events.js";
import type { RunEvidence } from "./run.js";

/** What the log says of one call. */
interface Call {
  id: string;
  count(...types: EventType[]): number;
  result: EventPayload<"ui.tool.result"> | undefined;
  decisions: string[];
}

type Check = (call: Call, evidence: RunEvidence) => Faults;

function callIn({ log }: RunEvidence, id: string): Call {
  const own = eventsOfCall(log, id);
  return {
    id,
    count: (...types) => eventsOf(own, ...types).length,
    result: eventsOf(own, "ui.tool.result")[0]?.payload,
    decisions: decisionsOn(log, eventsOf(own, "approval.requested")[0]?.payload.approvalId),
  };
}

function* anyCall({ id, count, decisions }: Call, { answers }: RunEvidence): Faults {
  const [starts, asks] = [count("ui.tool.call.start"), count("approval.requested")];
  if (count("ui.tool.call") !== 1) yield `is logged ${count("ui.tool.call")} times`;
  if (count("ui.tool.result", "ui.tool.blocked") !== 1) yield "does not have exactly one outcome";
  if (starts > 1) yield `was started ${starts} times`;
  if (asks > 1) yield `was asked about ${asks} times`;
  if (decisions.length !== Math.min(asks, 1)) yield `has ${decisions.length} answers to ${asks} requests`;
  const needsApproval = asks > 0 || actOf(id) === "ask" || actOf(id) === "push";
  if (starts > 0 && needsApproval && answers.get(id) !== "approve") yield "started without an approval";
}

/** The proxy's question is withdrawn when its command dies. The model's calls all get their turn. */
function* modelsCall({ id, count, decisions }: Call, { log, answers }: RunEvidence): Faults {
  if (!isCompleted(log)) return;
  if (decisions[0] !== answers.get(id)) yield `was answered ${answers.get(id)} but resolved as ${decisions[0]}`;
  if (count("ui.tool.call.start") === 0 && answers.get(id) !== "deny")
    yield "was never started, though nobody denied it";
}

function* command({ id, count, result }: Call, { markers }: RunEvidence): Faults {
  const ran = markers.filter((marker) => marker === id).length;
  if (ran > 1) yield `ran ${ran} times`;
  if (ran > 0 && count("ui.tool.call.start") === 0) yield "ran with no start in the log";
  if (result && !result.isError && ran === 0) yield "succeeded without having run";
}

function* succeeds({ result }: Call): Faults {
  if (result?.isError && !result.outcomeUnknown) yield `failed: ${result.output}`;
}

function* push(call: Call, { log, pushes, answers }: RunEvidence): Faults {
  const { id, result } = call;
  const arrived = pushes.filter(({ branch }) => branch === id);
  const questions = eventsOf(log, "approval.requested").filter(({ payload }) =>
    JSON.stringify(payload.input).includes(`refs/heads/${id}`),
  );
  const isApproved = questions.some(
    ({ payload }) => answers.get(payload.toolId) === "approve" && decisionsOn(log, payload.approvalId)[0] === "approve",
  );
  if (arrived.length > 1) yield `pushed ${arrived.length} times`;
  if (questions.length > 1) yield `had its push asked about ${questions.length} times`;
  if (arrived.length > 0 && !isApproved) yield "pushed without an approval";
  if (result && !result.isError && !arrived.some(({ isStored }) => isStored)) yield "succeeded without having pushed";
  if (!questions.some(({ payload }) => answers.get(payload.toolId) === "deny")) yield* succeeds(call);
}

/** No kill makes its outcome unknown, since the client has it. */
function* clientTool({ id, count, result }: Call, { log }: RunEvidence): Faults {
  const requests = count("tool.requested");
  if (requests !== count("ui.tool.call.start")) yield `was handed to the client ${requests} times`;
  if (isCompleted(log) && result?.output !== valueFor(id)) yield `lost the client's result, for "${result?.output}"`;
}

/** It goes on where it was, so its report is never lost. */
function* subagent({ result }: Call, { job, log }: RunEvidence): Faults {
  if (isCompleted(log) && (result?.isError || !result?.output.includes(answerFor(subJobOf(job)))))
    yield `lost the subagent's report, for "${result?.output}"`;
}

const CHECKS: Record<Act, Check[]> = {
  free: [command, succeeds],
  ask: [command, succeeds],
  serve: [command, succeeds],
  edit: [command, succeeds],
  push: [command, push],
  ship: [command, push],
  client: [clientTool],
  agent: [subagent],
  helper: [subagent],
};

export function* callFaults(evidence: RunEvidence): Faults {
  const { job, log, markers, pushes } = evidence;
  const logged = log.flatMap(({ payload }) => ("toolId" in payload ? [payload.toolId] : []));
  const ids = [...new Set([...logged, ...markers, ...pushes.map(({ branch }) => branch)])];
  for (const id of ids) {
    const [call, act] = [callIn(evidence, id), actOf(id)];
    for (const check of act ? [anyCall, modelsCall, ...CHECKS[act]] : [anyCall])
      for (const fault of check(call, evidence)) yield `${id} ${fault}`;
  }
  const delegates = callsOf(job).some((act) => act === "agent" || act === "helper");
  for (const each of delegates ? [job, subJobOf(job)] : [job]) {
    // The model numbers its calls, so one that it was made to ask for again shows though its id is new.
    const own = ids.filter((id) => id.startsWith(markerPrefix(each)));
    const numbers = own.map((id) => Number.parseInt(id.slice(markerPrefix(each).length), 10));
    if (new Set(numbers).size < numbers.length) yield `a call was made again under a new id (${own.join(", ")})`;
    if (isCompleted(log) && own.length < callsOf(each).length) yield `only ${own.length} calls of ${each} are logged`;
  }
}
