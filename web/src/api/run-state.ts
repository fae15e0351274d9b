import { useEffect, useEffectEvent, useState } from "react";
import { type Run, type RunState, reduceRun } from "../../../src/client/index.js";
import { isFinished } from "../../../src/protocol/endings.js";
import { messageOf } from "../../../src/protocol/errors.js";
import { usePageVisible } from "../lib/hooks.js";
import { useStore } from "../lib/store.js";
import { client, noteFailure } from "./client.js";
import { connection } from "./connection.js";

const MAX_REMEMBERED_RUNS = 100;
/** While a run's past is being read, drawing it would only slow the reading, so that is done only on a slow line. */
const CATCH_UP_DRAW_MS = 3000;

/** Lets a thread that was open before show at once, and resume where it left off. */
const remembered = new Map<string, RunState>();

const beingReadAhead = new Map<string, Promise<void>>();

function remember(state: RunState): void {
  remembered.delete(state.runId);
  remembered.set(state.runId, state);
  const [oldest] = remembered.keys();
  if (oldest && remembered.size > MAX_REMEMBERED_RUNS) remembered.delete(oldest);
}

async function follow(run: Run, signal: AbortSignal, draw: (state: RunState) => void): Promise<void> {
  await beingReadAhead.get(run.runId);
  let state = remembered.get(run.runId);
  if (state && isFinished(state.status)) return draw(state);
  let drawnAt = performance.now();
  let frame = 0;
  const flush = (): void => {
    cancelAnimationFrame(frame);
    frame = 0;
    drawnAt = performance.now();
    if (!state || state.lastSeq < (remembered.get(run.runId)?.lastSeq ?? -1)) return;
    remember(state);
    if (!signal.aborted) draw(state);
  };
  for await (const event of client.runs.events(run.runId, { after: state?.lastSeq, signal })) {
    state = reduceRun(state, event);
    const due = event.seq >= run.eventCount - 1 || performance.now() - drawnAt > CATCH_UP_DRAW_MS;
    if (due) frame ||= requestAnimationFrame(flush);
  }
  flush();
}

/** Begins to read a run that has ended, so that the server sends it while the rest of the page is being drawn. */
export function readAhead(run: Run): void {
  // On a slow line, or after a failure, the run's own component reads the rest and shows what goes wrong.
  const reading = follow(run, AbortSignal.timeout(CATCH_UP_DRAW_MS), () => undefined).catch(() => undefined);
  beingReadAhead.set(run.runId, reading);
}

export interface FollowedRun {
  state: RunState | undefined;
  error: Error | null;
}

/** A run's events, folded. An unfinished run takes a connection, so it is followed only while the tab is in view. */
export function useRunState(run: Run, enabled: boolean): FollowedRun {
  const [state, setState] = useState(() => remembered.get(run.runId));
  const [error, setError] = useState<Error | null>(null);
  const wanted = (usePageVisible() || isFinished(run.status)) && enabled;
  const link = useStore(connection);

  const begin = useEffectEvent((signal: AbortSignal): void => {
    setError(null);
    follow(run, signal, setState).catch((cause: unknown) => {
      noteFailure(cause);
      setError(cause instanceof Error ? cause : new Error(messageOf(cause)));
    });
  });
  // biome-ignore lint/correctness/useExhaustiveDependencies: when the network returns, the old stream may be dead
  useEffect(() => {
    if (!wanted) return;
    const leaving = new AbortController();
    begin(leaving.signal);
    return () => leaving.abort();
  }, [wanted, link]);

  return { state, error };
}
