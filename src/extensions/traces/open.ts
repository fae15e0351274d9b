import { messageOf } from "../../protocol/errors.js";
import type { EventType } from "../../protocol/events.js";
import type { Context } from "../../runtime/context.js";
import { isRunAtRest, SEND_TIMEOUT_MS, startOutbox, waitAfter } from "../../runtime/outbox.js";
import { findRun, readRequest } from "../../store/runs.js";
import { findThread } from "../../store/threads.js";
import type { OpenExtension, Stop } from "../extension.js";
import { Collector, faultIn } from "./otlp.js";
import type { TraceSettings } from "./settings.js";
import { Spans, TRACED } from "./spans.js";
import { addBatch, BATCHES, type Batch, dueBatches, eventsOf } from "./store.js";

/** A batch ends where a run ends or may wait for long, and after so many events in any case. */
const BATCH_ENDS: readonly EventType[] = [
  "approval.requested",
  "tool.requested",
  "run.completed",
  "run.failed",
  "run.cancelled",
];
const EVENTS_PER_BATCH = 2000;
const RETRY_SECONDS = [1, 5, 30, 300, 1800, 7200];
/** How long a process that is ending waits for the collector. What is not sent by then stays for the next. */
const LAST_CHANCE_MS = 1000;

function providerOf({ settings }: Context): string {
  const { cloudEnv } = settings.model;
  return cloudEnv ? (cloudEnv.CLAUDE_CODE_USE_BEDROCK ? "aws.bedrock" : "gcp.vertex_ai") : "anthropic";
}

async function sendBatch(
  context: Context,
  { withContent }: TraceSettings,
  collector: Collector,
  batch: Batch,
  signal: AbortSignal,
): Promise<void> {
  const { db } = context.store;
  const run = await findRun(db, batch.run_id);
  const thread = run && (await findThread(db, run.thread_id));
  if (!run || !thread) return;
  const spans = new Spans({
    agent: thread.agent,
    createdAt: run.created_at,
    provider: providerOf(context),
    withContent,
    common: { "gen_ai.conversation.id": thread.id, "longrein.run.id": run.id },
    ofRoot: { "user.id": thread.user_id ?? undefined, "longrein.tenant": thread.tenant ?? undefined },
  });
  let sentUpTo = Math.floor((batch.seq - 1) / EVENTS_PER_BATCH) * EVENTS_PER_BATCH || -1;
  for await (const event of eventsOf(db, batch, TRACED)) {
    spans.apply(event);
    if (BATCH_ENDS.includes(event.type) && event.seq < batch.seq) sentUpTo = Math.max(sentUpTo, event.seq);
  }
  const { traceparent } = (await readRequest(db, run.id)).request;
  await collector.send(
    run.id,
    traceparent,
    spans.ended.filter(({ seq }) => seq > sentUpTo),
    signal,
  );
}

function startSending(context: Context, settings: TraceSettings): Stop {
  const { db } = context.store;
  const collector = new Collector(context.settings.env, settings);
  const ending = new AbortController();
  let isDown = false;
  const stop = startOutbox<Batch>(context, {
    due: (limit) => dueBatches(db, limit),
    table: BATCHES,
    isCause: isRunAtRest,
    async send(batch) {
      try {
        await sendBatch(
          context,
          settings,
          collector,
          batch,
          AbortSignal.any([ending.signal, AbortSignal.timeout(SEND_TIMEOUT_MS)]),
        );
        isDown = false;
        return undefined;
      } catch (error) {
        // Once for each outage.
        if (!isDown) context.onError(new Error(`Traces will be sent again later: ${messageOf(error)}`), {});
        isDown = true;
        return waitAfter(RETRY_SECONDS, batch.attempts, error);
      }
    },
  });
  return async () => {
    const timer = setTimeout(() => ending.abort(), LAST_CHANCE_MS);
    await stop();
    clearTimeout(timer);
    collector.close();
  };
}

export function openTraces(context: Context, settings: TraceSettings): OpenExtension {
  const fault = faultIn(settings);
  if (fault) {
    context.onError(new Error(`No traces are sent. ${fault}`), {});
    return {};
  }
  return {
    contribute: () => ({ logsResponses: true }),
    onEvent: ({ type, runId, seq }) =>
      BATCH_ENDS.includes(type) || (seq > 0 && seq % EVENTS_PER_BATCH === 0)
        ? [(trx) => addBatch(trx, runId, seq)]
        : [],
    start: () => startSending(context, settings),
  };
}
