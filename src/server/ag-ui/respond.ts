import type { ServerResponse } from "node:http";
import { EventType, PROTOCOL_VERSION, type RunAgentInput } from "@ag-ui/core";
import { RunAgentInputSchema } from "@ag-ui/core/schemas";
import { type ErrorKind, LongreinError } from "../../protocol/errors.js";
import { parseRequest } from "../../protocol/parse.js";
import type { Problem } from "../../protocol/problem.js";
import type { ActorApi } from "../../runtime/core.js";
import type { Door } from "../door.js";
import { problemFor } from "../shown.js";
import { type Exchange, type Place, submit } from "./conversation.js";
import { type Ending, encode, follow, type Reader } from "./stream.js";
import { Transcript } from "./transcript.js";
import { notice } from "./translator.js";

/** These are the request's own faults, which the run reports. The rest concern the caller or the server, and get a status. */
const RUN_ERRORS: readonly ErrorKind[] = ["invalid", "not_found", "conflict", "too_large"];

function asRunError(error: unknown): LongreinError {
  if (error instanceof LongreinError && RUN_ERRORS.includes(error.kind)) return error;
  throw error;
}

async function* eventsOf(reader: Reader, exchange: Exchange): AsyncGenerator<string, Ending | undefined> {
  yield encode((exchange.notices ?? []).map(notice));
  const ending = yield* follow(reader, exchange.runId);
  if (!ending || !exchange.sendNext) return ending;
  return yield* follow(reader, (await exchange.sendNext()).runId);
}

/** One of AG-UI's runs, from its first event to its last. False if it was cut short. */
async function* agUiRun(
  explain: (error: unknown) => Problem,
  reader: Reader,
  { threadId, runId }: RunAgentInput,
  exchange: Exchange | LongreinError,
): AsyncGenerator<string, boolean> {
  const isRefused = exchange instanceof LongreinError;
  const metadata = isRefused ? undefined : { longrein: { threadId: exchange.threadId, runId: exchange.runId } };
  yield encode([{ type: EventType.RUN_STARTED, threadId, runId, protocolVersion: PROTOCOL_VERSION, metadata }]);
  let ending: Ending | undefined;
  try {
    if (isRefused) throw exchange;
    ending = yield* eventsOf(reader, exchange);
  } catch (error) {
    const { code, detail } = explain(error);
    ending = { type: EventType.RUN_ERROR, code, message: detail };
  }
  if (!ending) return false;
  const last = ending.type === EventType.RUN_ERROR ? ending : { ...ending, threadId, runId };
  yield encode([...reader.transcript.close(), last]);
  return true;
}

export async function respond(
  door: Door,
  api: ActorApi,
  response: ServerResponse,
  place: Place,
  body: unknown,
): Promise<Response> {
  const input: RunAgentInput = parseRequest(RunAgentInputSchema, body);
  const exchange = await submit(api, place, input).catch(asRunError);
  const transcript = new Transcript(input.messages);
  const resumed = new Set(input.resume?.map(({ interruptId }) => interruptId));
  return door.streams.wholeEvents(response, (signal) =>
    agUiRun((error) => problemFor(door, response.req, error), { api, transcript, resumed, signal }, input, exchange),
  );
}
