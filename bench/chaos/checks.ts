import { isDeepStrictEqual } from "node:util";
import { isFinalType } from "../../src/protocol/endings.js";
import type { EventType, RunEvent } from "../../src/protocol/events.js";
import { MAX_CRASHES } from "../../src/runtime/run/execute.js";
import type { WatchedRun } from "./lane.js";
import { answerFor, CALLS_PER_JOB, markerPrefix, needsApproval, type Sighting } from "./model.js";

/** All that is known of one run when the chaos is over. */
export interface Evidence extends Pick<WatchedRun, "job" | "seen" | "answers"> {
  log: RunEvent[];
  /** The logs of the thread's earlier runs. */
  earlier: RunEvent[];
  /** The lines that commands wrote in its workspace. */
  markers: string[];
  sightings: Sighting[];
  /** When the server, or an engine in its workspace, was killed. */
  killTimes: number[];
}

type Faults = Generator<string, void>;

export function eventsOf<T extends EventType>(
  log: readonly RunEvent[],
  ...types: T[]
): Extract<RunEvent, { type: T }>[] {
  return log.filter((event): event is Extract<RunEvent, { type: T }> => types.some((type) => type === event.type));
}

/** How many kills have come since the last real tool result. */
export function killsInARow(log: readonly RunEvent[], killTimes: readonly number[]): number {
  const progress = eventsOf(log, "ui.tool.result").findLast(({ payload }) => !payload.outcomeUnknown);
  return killTimes.filter((time) => !progress || time >= Date.parse(progress.at)).length;
}

const isCompleted = (log: readonly RunEvent[]): boolean => log.at(-1)?.type === "run.completed";

function* logFaults({ log, seen }: Evidence): Faults {
  if (log.some(({ seq }, index) => seq !== index)) yield "the log's sequence has a gap or a repeat";
  const differs = [...log, ...seen].findIndex((_, index) => !isDeepStrictEqual(seen[index], log[index]));
  if (differs >= 0) yield `the client's event ${differs} is not the log's`;
  if (eventsOf(log, "run.started").length !== 1) yield "it does not start exactly once";
  if (eventsOf(log, "ui.message.user").length !== 1) yield "its prompt is not logged exactly once";
  const ends = log.filter(({ type }) => isFinalType(type));
  if (ends.length !== 1 || ends[0] !== log.at(-1)) yield "it does not end exactly once";
}

function* endingFaults({ job, log, killTimes }: Evidence): Faults {
  const end = log.at(-1);
  if (end?.type === "run.completed") {
    const discarded = eventsOf(log, "run.resumed", "run.retrying").flatMap(
      ({ payload }) => payload.discardedMessageIds,
    );
    const kept = eventsOf(log, "ui.message.assistant.final").filter(
      ({ payload }) => !discarded.includes(payload.messageId),
    );
    const finished = [...discarded, ...kept.map(({ payload }) => payload.messageId)];
    if (end.payload.text !== answerFor(job)) yield `it completed with the text "${end.payload.text}"`;
    if (kept.filter(({ payload }) => payload.text === answerFor(job)).length !== 1)
      yield "its answer is not shown once";
    if (eventsOf(log, "ui.message.assistant.delta").some(({ payload }) => !finished.includes(payload.messageId))) {
      yield "a half-streamed message was never discarded";
    }
  } else if (end?.type === "run.failed" && end.payload.code === "engine_crashed") {
    const kills = killsInARow(
      log,
      killTimes.filter((time) => time <= Date.parse(end.at)),
    );
    if (kills < MAX_CRASHES) yield `it gave up after only ${kills} kills in a row`;
  } else {
    yield `it did not complete: ${end?.type} ${JSON.stringify(end?.payload)}`;
  }
}

function* callFaults(id: string, { log, markers, answers }: Evidence): Faults {
  const own = log.filter(({ payload }) => "toolId" in payload && payload.toolId === id);
  const count = (...types: EventType[]): number => eventsOf(own, ...types).length;
  const [starts, asks] = [count("ui.tool.call.start"), count("approval.requested")];
  const ran = markers.filter((marker) => marker === id).length;
  const result = eventsOf(own, "ui.tool.result")[0]?.payload;
  const approvalId = eventsOf(own, "approval.requested")[0]?.payload.approvalId;
  const decisions = eventsOf(log, "approval.resolved")
    .filter(({ payload }) => payload.approvalId === approvalId)
    .map(({ payload }) => payload.decision);

  if (count("ui.tool.call") !== 1) yield `is logged ${count("ui.tool.call")} times`;
  if (count("ui.tool.result", "ui.tool.blocked") !== 1) yield "does not have exactly one outcome";
  if (ran > 1 || starts > 1) yield `was started ${starts} times and ran ${ran} times`;
  if (ran > 0 && starts === 0) yield "ran with no start in the log";
  if (result && !result.isError && ran === 0) yield "succeeded without having run";
  if (result?.isError && !result.outcomeUnknown) yield `failed: ${result.output}`;
  if (asks > 1) yield `was asked about ${asks} times`;
  if (decisions.length !== Math.min(asks, 1)) yield `has ${decisions.length} answers to ${asks} requests`;
  if (starts > 0 && needsApproval(id) && answers.get(id) !== "approve") yield "started without an approval";
  if (!isCompleted(log)) return;
  if (decisions[0] !== answers.get(id)) yield `was answered ${answers.get(id)} but resolved as ${decisions[0]}`;
  if (starts === 0 && answers.get(id) !== "deny") yield "was never started, though nobody denied it";
}

function* toolFaults(evidence: Evidence): Faults {
  const { job, log, markers } = evidence;
  const logged = log.flatMap(({ payload }) => ("toolId" in payload ? [payload.toolId] : []));
  const ids = [...new Set([...logged, ...markers.filter((marker) => marker.startsWith(markerPrefix(job)))])];
  for (const id of ids) for (const fault of callFaults(id, evidence)) yield `${id} ${fault}`;
  // The model numbers its calls, so one that it was made to ask for again shows though its id is new.
  const numbers = ids.map((id) => Number.parseInt(id.slice(markerPrefix(job).length), 10));
  if (new Set(numbers).size < numbers.length) yield `a call was made again under a new id (${numbers.join(", ")})`;
  if (isCompleted(log) && ids.length < CALLS_PER_JOB) yield `only ${ids.length} of its calls are in the log`;
}

function* requestFaults({ log, earlier, sightings }: Evidence): Faults {
  const outcomes = eventsOf([...earlier, ...log], "ui.tool.result", "ui.tool.blocked");
  for (const { at, results, flaws } of sightings) {
    for (const flaw of flaws) yield `in a request to the model, ${flaw}`;
    for (const { at: settledAt, payload } of outcomes) {
      const shown = results.get(payload.toolId);
      if (shown === undefined && Date.parse(settledAt) < at)
        yield `a request to the model leaves out ${payload.toolId}`;
      const isError = "isError" in payload ? payload.isError : true;
      if (shown === !isError) yield `the model and the log disagree on the outcome of ${payload.toolId}`;
    }
  }
}

/** Every promise that the run broke, each said once. */
export function faultsIn(evidence: Evidence): string[] {
  const found = [logFaults, endingFaults, toolFaults, requestFaults].flatMap((check) => [...check(evidence)]);
  return [...new Set(found)].map((fault) => `${evidence.job}: ${fault}`);
}
