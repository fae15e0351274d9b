import type { LongreinApi } from "../protocol/api.js";
import { LongreinError } from "../protocol/errors.js";
import type { Metadata } from "../protocol/metadata.js";
import type { RunRequest } from "../protocol/runs.js";
import { settlesWithin } from "../util/abort.js";

const STOP_WAIT_MS = 10_000;

/** Who does the work. With neither a runtime nor a client, a runtime is embedded for as long as it takes. */
export interface Host {
  /** From `createRuntime`. It is left open. */
  runtime?: LongreinApi;
  /** From `createClient`. Folders are then the server's. */
  client?: LongreinApi;
  /** By default `default`, whose policy accepts edits in the workspace. */
  agent?: string;
  /** Whose memory the work uses, and whose usage it counts as. */
  userId?: string;
  metadata?: Metadata;
}

export interface Completion {
  text: string;
  costUsd: number;
}

/** `root` is an embedded runtime's, unless WORKSPACES_ROOT names another. */
export async function withHost<T>(
  { runtime, client }: Host,
  root: string,
  use: (api: LongreinApi) => Promise<T>,
): Promise<T> {
  const given = runtime ?? client;
  if (given) return use(given);
  return (await import("./embedded.js")).withEmbeddedRuntime(root, use);
}

/** Runs a prompt with nobody to ask. An abort cancels the run and rejects with the signal's reason. */
export async function complete(
  api: LongreinApi,
  request: Pick<RunRequest, "threadId" | "prompt" | "maxTurns">,
  signal: AbortSignal | undefined,
): Promise<Completion> {
  signal?.throwIfAborted();
  const { runId, threadId } = await api.runs.create({ ...request, unattended: true });
  const { status, text, costUsd, error } = await api.runs.wait(runId, { signal }).catch(async (fault: unknown) => {
    if (!signal?.aborted) throw fault;
    await stop(api, runId);
    throw signal.reason;
  });
  if (status === "completed") return { text, costUsd };
  const { code, message } = error ?? { code: "run_cancelled", message: "The run was cancelled." };
  throw new LongreinError("unavailable", code, message, { details: { threadId, runId, text, costUsd } });
}

/** Waits for the run to end, so that no file changes after the caller hears of the abort; but not for a lost server. */
async function stop(api: LongreinApi, runId: string): Promise<void> {
  const giveUp = new AbortController();
  const stopped = api.runs.cancel(runId).then(() => api.runs.wait(runId, { signal: giveUp.signal }));
  await settlesWithin(stopped, STOP_WAIT_MS);
  giveUp.abort();
}
