import { isDeepStrictEqual } from "node:util";
import { isFinalType } from "../../../src/protocol/endings.js";
import type { RunEvent } from "../../../src/protocol/events.js";
import { MAX_CRASHES } from "../../../src/runtime/run/execute.js";
import { actOf, answerFor, valueFor } from "../jobs.js";
import { type Sighting, tellsOfLostServer } from "../model.js";
import { eventsOf, type Faults, isCompleted } from "./events.js";

/** All that is known of one run when it has ended. */
export interface RunEvidence {
  kind: "run";
  job: string;
  runId: string;
  threadId: string;
  hadSpare: boolean;
  /** What its client was sent while it ran. */
  seen: RunEvent[];
  /** What its client answered, by tool id. */
  answers: Map<string, "approve" | "deny">;
  log: RunEvent[];
  auditRecords: number;
  /** The thread's earlier runs, less those that are rewound. */
  earlier: { job: string; log: RunEvent[] }[];
  /** The lines that its commands wrote. */
  markers: string[];
  /** Those that reached the remote. Each branch is named after its call. */
  pushes: { branch: string; isStored: boolean }[];
  sightings: Sighting[];
  /** When its engine, or a process that may have had it, was killed. */
  killTimes: number[];
  /** The one that it started in its box, if it did. */
  server: {
    /** What its preview answers. Undefined if it is not running. */
    page: string | undefined;
    notedAt: number | undefined;
    /** When the process that had its box was killed. */
    killedAt: number | undefined;
    /** A worker that is slow to answer loses the thread to another, and its box ends with no kill. */
    mayMove: boolean;
  };
}

/** How many kills have been noticed since the last real tool result. One may be logged between a kill and its notice. */
export function killsInARow(log: readonly RunEvent[], killTimes: readonly number[]): number {
  const progress = eventsOf(log, "ui.tool.result").findLast(({ payload }) => !payload.outcomeUnknown);
  const start = progress && eventsOf(log, "run.started", "run.resumed").findLast(({ seq }) => seq < progress.seq);
  return killTimes.filter((time) => !start || time >= Date.parse(start.at)).length;
}

export function* logFaults({ log, seen, auditRecords }: RunEvidence): Faults {
  if (log.some(({ seq }, index) => seq !== index)) yield "the log's sequence has a gap or a repeat";
  const differs = [...log, ...seen].findIndex((_, index) => !isDeepStrictEqual(seen[index], log[index]));
  if (differs >= 0) yield `the client's event ${differs} is not the log's`;
  if (eventsOf(log, "run.started").length !== 1) yield "it does not start exactly once";
  if (eventsOf(log, "ui.message.user").length !== 1) yield "its prompt is not logged exactly once";
  const ends = log.filter(({ type }) => isFinalType(type));
  if (ends.length !== 1 || ends[0] !== log.at(-1)) yield "it does not end exactly once";
  const steps = eventsOf(log, "approval.requested", "ui.tool.call.start", "ui.tool.blocked", "ui.tool.result").length;
  if (auditRecords !== steps) yield `the audit trail has ${auditRecords} records for ${steps} steps of tool calls`;
}

export function* endingFaults({ job, log, killTimes }: RunEvidence): Faults {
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

/** A result and the request that carries it set out together. A kill can lose the one, if nothing has come of the other. */
function wasLostWith(outcome: RunEvent, log: readonly RunEvent[], sentAt: number): boolean {
  if (outcome.type !== "ui.tool.result" || !outcome.payload.outcomeUnknown || sentAt >= Date.parse(outcome.at))
    return false;
  return !eventsOf(log, "ui.message.assistant.delta", "ui.tool.call").some(
    ({ seq, at, parentToolId }) =>
      parentToolId === outcome.parentToolId && seq < outcome.seq && Date.parse(at) >= sentAt,
  );
}

export function* requestFaults({ job, log, earlier, sightings }: RunEvidence): Faults {
  const outcomesIn = (events: readonly RunEvent[]): RunEvent<"ui.tool.result" | "ui.tool.blocked">[] =>
    eventsOf(events, "ui.tool.result", "ui.tool.blocked").filter(({ payload }) => actOf(payload.toolId));
  const ofParent = outcomesIn([...earlier.flatMap((run) => run.log), ...log]).filter((each) => !each.parentToolId);
  const ofSubagent = outcomesIn(log).filter((each) => each.parentToolId);
  for (const sighting of sightings) {
    const { at, results, flaws, jobs } = sighting;
    const isParents = sighting.job === job;
    for (const flaw of flaws) yield `in a request to the model, ${flaw}`;
    for (const other of isParents ? jobs.slice(0, -1) : [])
      if (!earlier.some((run) => run.job === other)) yield `a request to the model has the rewound ${other}`;
    for (const run of isParents ? earlier : [])
      if (isCompleted(run.log) && !jobs.includes(run.job)) yield `a request to the model leaves out ${run.job}`;
    for (const outcome of isParents ? ofParent : ofSubagent) {
      const { at: settledAt, payload } = outcome;
      const { toolId } = payload;
      const shown = results.get(toolId);
      if (!shown && Date.parse(settledAt) < at) yield `a request to the model leaves out ${toolId}`;
      // The model is told at once that one in the background has begun, and only later how it ended.
      if (!shown || actOf(toolId) === "helper" || wasLostWith(outcome, log, at)) continue;
      const isError = "isError" in payload ? payload.isError : true;
      const lacksValue = actOf(toolId) === "client" && !isError && !shown.text.includes(valueFor(toolId));
      if (shown.isError !== isError || lacksValue) yield `the model and the log disagree on the outcome of ${toolId}`;
    }
  }
}

/** A box outlives engines and ends with its host, and then the person and the model are told what was lost. */
export function* serverFaults({ job, log, sightings, server }: RunEvidence): Faults {
  const { page, notedAt, killedAt, mayMove } = server;
  const successes = eventsOf(log, "ui.tool.result").filter(({ payload }) => !payload.isError);
  const id = successes.find(({ payload }) => actOf(payload.toolId) === "serve")?.payload.toolId;
  if (id === undefined) return;
  const notices = eventsOf(log, "run.notice").filter(({ payload }) => tellsOfLostServer(payload.message)).length;
  const isTold = notices > 0;
  if (notices > 1) yield `the person was told ${notices} times that its server was lost`;
  if (page !== undefined && page !== id) yield `its server is running, and its preview answers "${page}"`;
  if (page !== undefined && isTold && !mayMove) yield "its server is running, and was reported as lost";
  if (page === undefined && killedAt === undefined && !mayMove) yield "its server ended, though its box's host lived";
  if (killedAt === undefined || notedAt === undefined || notedAt >= killedAt || !isCompleted(log)) return;
  // The loss shows when the next box is made.
  const hasNewBox = eventsOf(log, "ui.tool.call.start").some(
    ({ at, payload }) =>
      Date.parse(at) > killedAt && successes.some((result) => result.payload.toolId === payload.toolId),
  );
  if (hasNewBox && !isTold) yield "its server was lost, and the person was not told";
  if (hasNewBox && !sightings.some((each) => each.job === job && each.tellsOfLostServer))
    yield "its server was lost, and the model was not told";
}
