import {
  type AGUIEvent,
  EventType,
  type RunFinishedEvent,
  type RunFinishedOutcome,
  type TokenUsage,
} from "@ag-ui/core";
import { EventEncoder } from "@ag-ui/encoder";
import { tokensIn } from "../../protocol/cache-share.js";
import type { RunEvent, Usage } from "../../protocol/events.js";
import { MAX_PAGE_SIZE } from "../../protocol/paging.js";
import type { ActorApi } from "../../runtime/core.js";
import { settlesWithin } from "../../util/abort.js";
import { interruptFor } from "./interrupts.js";
import type { Transcript } from "./transcript.js";
import { isKnownTo, Translator } from "./translator.js";

/** Calls that the model made together reach the gate a moment apart. Waiting this long sends them in one response. */
const GATHER_MS = 150;

/** How a response ends, but for the ids that the front end chose. */
export type Ending = Omit<RunFinishedEvent, "threadId" | "runId"> | Extract<AGUIEvent, { type: EventType.RUN_ERROR }>;

export interface Reader {
  api: ActorApi;
  transcript: Transcript;
  /** The interrupts that this request answers. */
  resumed: ReadonlySet<string>;
  signal: AbortSignal;
}

const encoder = new EventEncoder();

export function encode(events: readonly AGUIEvent[]): string {
  return events.map((event) => encoder.encodeSSE(event)).join("");
}

function usageOf(usage: Usage): TokenUsage[] {
  const { outputTokens, cacheReadTokens: cachedInputTokens, cacheWriteTokens: cacheWriteInputTokens } = usage;
  return [{ inputTokens: tokensIn(usage), outputTokens, cachedInputTokens, cacheWriteInputTokens }];
}

function endingOf({ type, payload }: RunEvent): Ending | undefined {
  if (type === "run.failed")
    return { type: EventType.RUN_ERROR, code: payload.code, message: payload.message, usage: usageOf(payload.usage) };
  if (type !== "run.completed" && type !== "run.cancelled") return undefined;
  const outcome = { type: type === "run.completed" ? "success" : "cancelled" } as const;
  return { type: EventType.RUN_FINISHED, outcome, usage: usageOf(payload.usage) };
}

/** The last event of which the request shows that the front end has had it. */
async function lastKnownSeq({ api, transcript, resumed, signal }: Reader, runId: string): Promise<number> {
  const { eventCount } = await api.runs.get(runId);
  let known = 0;
  for await (const event of eventCount > 0 ? api.runs.events(runId, { signal }) : []) {
    if (isKnownTo(transcript, event, resumed)) known = event.seq;
    if (event.seq >= eventCount - 1) break;
  }
  return known;
}

/** What the run waits for now. The log can be behind an answer, so this asks. */
async function openWaits(
  { api, transcript }: Reader,
  runId: string,
  logged: ReadonlySet<string>,
): Promise<RunFinishedOutcome | undefined> {
  const approvals = await api.approvals.list({ runId, status: "pending", limit: MAX_PAGE_SIZE });
  const interrupts = approvals.items
    .filter(({ approvalId }) => logged.has(approvalId))
    .map((approval) => interruptFor(approval, transcript.hasCall(approval.toolId)));
  if (interrupts.length > 0) return { type: "interrupt", interrupts: interrupts.toReversed() };
  const requested = new Set((await api.runs.toolRequests(runId)).items.map(({ toolId }) => toolId));
  const pendingToolCallIds = [...logged].filter((toolId) => requested.has(toolId));
  return pendingToolCallIds.length > 0 ? { type: "success", pendingToolCallIds } : undefined;
}

/** Sends a run until it ends or needs the front end, and gives the event that says which. Undefined if it was cut short. */
export async function* follow(reader: Reader, runId: string): AsyncGenerator<string, Ending | undefined> {
  const { api, transcript } = reader;
  const translator = new Translator(transcript, await lastKnownSeq(reader, runId));
  const left = new AbortController();
  const log = await api.openLog(runId, { signal: AbortSignal.any([reader.signal, left.signal]) });
  const batches = log[Symbol.asyncIterator]();
  try {
    for (;;) {
      const coming = batches.next();
      if (translator.waits.size > 0 && !(await settlesWithin(coming, GATHER_MS))) {
        const outcome = await openWaits(reader, runId, translator.waits);
        if (outcome) return { type: EventType.RUN_FINISHED, outcome };
      }
      const batch = await coming;
      if (batch.done) return undefined;
      const events = batch.value.map(({ json }): RunEvent => JSON.parse(json));
      yield encode(events.flatMap((event) => translator.translate(event)));
      const ending = events.map(endingOf).at(-1);
      if (ending) return ending;
    }
  } finally {
    left.abort();
    await batches.return?.();
  }
}
