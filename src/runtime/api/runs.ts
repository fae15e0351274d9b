import type { EventStreamOptions, RunsApi } from "../../protocol/api.js";
import { LongreinError } from "../../protocol/errors.js";
import type { RunEvent } from "../../protocol/events.js";
import type { LoggedEvent } from "../../store/events.js";
import { describeRun } from "../../store/runs.js";
import { fromJson } from "../../store/schema.js";
import type { Actor } from "../actor.js";
import { whileInSight } from "../people/sight.js";
import { pathsShownTo } from "../tenants/shown-paths.js";
import { endSignals, runFor } from "./access.js";
import { cancelRun, untilEnded } from "./cancel.js";
import type { ApiContext } from "./context.js";
import { runDiffs } from "./diff.js";
import { rewindRun } from "./rewind/rewind.js";
import { undoRewind } from "./rewind/undo.js";
import { startRun } from "./start-run.js";
import { clientToolsApi } from "./tool-results.js";

export async function openLog(
  context: ApiContext,
  actor: Actor,
  runId: string,
  { after = -1, signal }: EventStreamOptions = {},
): Promise<AsyncIterable<readonly LoggedEvent[]>> {
  const { thread } = await runFor(context, actor, "read", runId);
  if (!Number.isSafeInteger(after) || after < -1) {
    throw new LongreinError("invalid", "invalid_request", "`after` must be the sequence number of an event.");
  }
  const batches = await whileInSight(context, actor, thread.id, (lost) =>
    context.hub.watch(runId, after, [...endSignals(context, actor, signal), ...lost]),
  );
  return actor.tenant ? rewritten(batches, pathsShownTo(context.settings, actor.tenant)) : batches;
}

async function* rewritten(
  batches: AsyncIterable<readonly LoggedEvent[]>,
  rewrite: (json: string) => string,
): AsyncGenerator<LoggedEvent[]> {
  for await (const batch of batches) yield batch.map((event) => ({ ...event, json: rewrite(event.json) }));
}

export function runsApi(context: ApiContext, actor: Actor): RunsApi {
  const { db } = context.store;
  return {
    create: (request, { idempotencyKey, traceparent = actor.traceparent } = {}) =>
      startRun(context, { ...actor, traceparent }, request, { idempotencyKey }),
    async get(runId) {
      await runFor(context, actor, "read", runId);
      return describeRun(db, runId);
    },
    async *events(runId, options) {
      for await (const batch of await openLog(context, actor, runId, options)) {
        for (const { json } of batch) yield fromJson<RunEvent>(json);
      }
    },
    async wait(runId, options) {
      await runFor(context, actor, "read", runId);
      await untilEnded(context, runId, endSignals(context, actor, options?.signal));
      options?.signal?.throwIfAborted();
      if (context.closed.aborted || actor.revoked?.aborted) {
        throw new LongreinError("unavailable", "runtime_closed", "The runtime closed before the run ended.");
      }
      await runFor(context, actor, "read", runId);
      return describeRun(db, runId);
    },
    async cancel(runId) {
      const { run } = await runFor(context, actor, "run", runId);
      if (run.ended_at === null) await cancelRun(context, runId);
      return describeRun(db, runId);
    },
    ...runDiffs(context, actor),
    ...clientToolsApi(context, actor),
    rewind: (runId, request) => rewindRun(context, actor, runId, request),
    undoRewind: (runId, request) => undoRewind(context, actor, runId, request),
  };
}
