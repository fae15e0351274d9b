import { AsyncLocalStorage } from "node:async_hooks";
import { z } from "zod";
import type { HostedTool } from "../../engine/hosted-tools.js";
import { LongreinError } from "../../protocol/errors.js";
import type { Metadata } from "../../protocol/metadata.js";

const META_KEY = "longrein/context";

/** Whom an in-process tool is working for. The model has no say in any of it. */
export interface ToolContext {
  threadId: string;
  runId: string;
  agent: string;
  userId: string | null;
  tenant: string | null;
  /** The thread's, with the run's over it. */
  metadata: Metadata;
  /** Aborts when the run is cancelled, or the call has taken too long. */
  signal: AbortSignal;
}

export type ToolCaller = Omit<ToolContext, "signal">;

const extraSchema = z.object({
  signal: z.instanceof(AbortSignal),
  _meta: z.object({ [META_KEY]: z.custom<ToolCaller>((caller) => caller !== undefined) }),
});

/** Reads a call's context from the second argument of its handler. */
export function toolContext(extra: unknown): ToolContext {
  const parsed = extraSchema.safeParse(extra);
  if (parsed.success) return { ...parsed.data._meta[META_KEY], signal: parsed.data.signal };
  const message = "This call is not from a run. Pass toolContext the second argument of a handler that an agent has.";
  throw new LongreinError("invalid", "no_tool_context", message);
}

/**
 * Taken as the package loads, before any request. Otherwise a handler would find in its `AsyncLocalStorage` whoever
 * happened to start the engine, which may have been another user.
 */
const outsideAnyRequest = AsyncLocalStorage.snapshot();

/** The tool as one run calls it. */
export function calledBy(caller: ToolCaller | undefined, { definition, call }: HostedTool): HostedTool {
  return {
    definition,
    async call(input, signal) {
      signal.throwIfAborted();
      const own = new AbortController();
      const abort = (): void => outsideAnyRequest(() => own.abort(signal.reason));
      signal.addEventListener("abort", abort);
      try {
        return await outsideAnyRequest(() => call(input, own.signal, { [META_KEY]: structuredClone(caller) }));
      } finally {
        signal.removeEventListener("abort", abort);
      }
    },
  };
}
