import type { RunsApi } from "../protocol/api.js";
import type { ToolResult } from "../protocol/client-tools.js";
import { codeOf, LongreinError, messageOf } from "../protocol/errors.js";
import type { EventPayload, ToolInput } from "../protocol/events.js";
import { untilServed, withRetries } from "./retry.js";
import type { FollowOptions } from "./stream.js";

export interface ToolCallContext {
  runId: string;
  /** The same if the call is handled again, after this program was restarted: a key for making it only once. */
  toolId: string;
  /** Aborts when the result is no longer wanted. */
  signal: AbortSignal;
}

/** What it returns is the call's result. What it throws is given to the model as the call's error. */
export type ToolHandler = (input: ToolInput, call: ToolCallContext) => unknown;

async function resultOf(handler: ToolHandler, input: ToolInput, call: ToolCallContext): Promise<ToolResult> {
  try {
    // A value that cannot be sent fails here, as the tool's own error.
    return { toolId: call.toolId, output: JSON.parse(JSON.stringify((await handler(input, call)) ?? "")) };
  } catch (error) {
    return { toolId: call.toolId, output: messageOf(error), isError: true };
  }
}

async function deliver(runs: RunsApi, result: ToolResult, { runId, signal }: ToolCallContext): Promise<void> {
  await untilServed(() => runs.sendToolResult(runId, result), signal).catch((error: unknown) => {
    if (codeOf(error) !== "tool_request_settled") throw error;
  });
}

/** A result that is too long becomes an error, since the run would otherwise wait for it in vain. */
async function answer(runs: RunsApi, result: ToolResult, call: ToolCallContext): Promise<void> {
  await deliver(runs, result, call).catch((error: unknown) => {
    if (!(error instanceof LongreinError) || (error.kind !== "invalid" && error.kind !== "too_large")) throw error;
    const output = `The tool ran, but its result was refused: ${error.message}`;
    return deliver(runs, { toolId: call.toolId, output, isError: true }, call);
  });
}

/** Answers a run's client tools until the run ends or the signal aborts. A call with no handler is left for others. */
export async function handleTools(
  runs: RunsApi,
  runId: string,
  handlers: Readonly<Record<string, ToolHandler>>,
  options: FollowOptions,
): Promise<void> {
  const open = new Map<string, AbortController>();
  const following = new AbortController();
  const stop = (): void => following.abort();
  let failure: { error: unknown } | undefined;
  const handle = ({ toolId, toolName, input }: EventPayload<"tool.requested">): void => {
    const handler = Object.hasOwn(handlers, toolName) ? handlers[toolName] : undefined;
    if (!handler || open.has(toolId)) return;
    const wanted = new AbortController();
    open.set(toolId, wanted);
    const call = { runId, toolId, signal: wanted.signal };
    resultOf(handler, input, call)
      .then((result) => answer(runs, result, call))
      .catch((error: unknown) => {
        failure ??= { error };
        stop();
      });
  };

  options.signal?.throwIfAborted();
  options.signal?.addEventListener("abort", stop);
  try {
    // In this order no request falls between the list and the stream, and none that is answered is handled again.
    const { eventCount } = await withRetries(() => runs.get(runId), options.signal);
    for (const request of (await withRetries(() => runs.toolRequests(runId), options.signal)).items) handle(request);
    const follow = { ...options, after: eventCount - 1, signal: following.signal };
    for await (const { type, payload } of runs.events(runId, follow)) {
      if (type === "tool.requested") handle(payload);
      if (type !== "ui.tool.result") continue;
      open.get(payload.toolId)?.abort();
      open.delete(payload.toolId);
    }
  } finally {
    options.signal?.removeEventListener("abort", stop);
    for (const wanted of open.values()) wanted.abort();
  }
  if (failure) throw failure.error;
}
