import { LongreinError } from "../../../protocol/errors.js";
import { runsFrom } from "../../../store/runs.js";
import { fromJson } from "../../../store/schema.js";
import type { ScheduledWork } from "../../schedules.js";
import { sessionIdOf } from "../ids.js";
import { LASTING_ERRORS, type Order, RATE_LIMITED } from "../show-deployment.js";
import type { Caller } from "./caller.js";
import { Sending } from "./send.js";
import { startSession } from "./start-session.js";

/** Sends what an earlier try had not. False if that had sent nothing, and then its thread is gone. */
async function finishEarlierTry(caller: Caller, threadId: string, { initial_events }: Order): Promise<boolean> {
  const runs = await runsFrom(caller.context.store.db, threadId, 1);
  if (runs.length === 0) return caller.core.threads.delete(threadId).then(() => false);
  const rest = initial_events.slice(runs.reduce((sent, run) => sent + 1 + run.steer_count, 0));
  if (rest.length === 0) return true;
  const { session } = await caller.liveSession("run", sessionIdOf(threadId));
  const send = await new Sending(caller, session).check(rest);
  await send();
  return true;
}

/** A run that is refused for now is not tried again: its caller may be waiting, and the schedule has a next time. */
function asRunError(error: unknown): unknown {
  if (!(error instanceof LongreinError)) return error;
  if (error.kind === "rate_limited") return new LongreinError("conflict", RATE_LIMITED, error.message);
  if (!LASTING_ERRORS.has(error.code)) return error;
  return new LongreinError(error.kind, error.code, error.message, { details: { pauses: true } });
}

export async function startDeployedSession(caller: Caller, work: ScheduledWork): Promise<string> {
  const { schedule, secret = "[]", metadata, threadId } = work;
  const order = fromJson<Order>(work.order);
  const { name: title, agent, environment_id, budget, vault_ids, initial_events } = order;
  const tokens = fromJson<(string | null)[]>(secret);
  const resources = order.resources?.map((each, place) =>
    "url" in each ? { ...each, authorization_token: tokens[place] } : each,
  );
  try {
    if (threadId && (await finishEarlierTry(caller, threadId, order))) return threadId;
    return await startSession(
      caller,
      { title, agent, environment_id, budget, vault_ids, initial_events, resources, metadata },
      schedule,
    );
  } catch (error) {
    throw asRunError(error);
  }
}
