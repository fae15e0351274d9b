// A run's log as spans, under OpenTelemetry's GenAI conventions. It is a pure fold, so any process gets the same ones.
import { type Attributes, SpanKind } from "@opentelemetry/api";
import type { EventType, RunEvent, Usage } from "../../protocol/events.js";
import { shorten } from "../../util/text.js";

const MAX_CONTENT_LENGTH = 16_000;
export const ROOT = "run";

/** The events that `Spans` reads. The others are most of a log. */
export const TRACED: readonly EventType[] = [
  ...(["ui.message.user", "ui.iteration", "model.responded", "run.retrying", "run.resumed"] as const),
  ...(["ui.tool.call", "ui.tool.call.start", "ui.tool.result", "ui.tool.blocked", "tool.requested"] as const),
  ...(["approval.requested", "approval.resolved", "run.completed", "run.failed", "run.cancelled"] as const),
];

export interface Span {
  /** Unique in its run. Its id follows from this. */
  key: string;
  parentKey: string | undefined;
  name: string;
  kind: SpanKind;
  startedAt: string;
  attributes: Attributes;
  marks: { name: string; at: string }[];
}

export interface EndedSpan extends Span {
  endedAt: string;
  /** Of the event that ended it. */
  seq: number;
  error: string | undefined;
}

export interface TracedRun {
  agent: string;
  createdAt: string;
  provider: string;
  withContent: boolean;
  /** For every span. */
  common: Attributes;
  ofRoot: Attributes;
}

function usageOf({ inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens }: Usage): Attributes {
  return {
    "gen_ai.usage.input_tokens": inputTokens + cacheReadTokens + cacheWriteTokens,
    "gen_ai.usage.output_tokens": outputTokens,
    "gen_ai.usage.cache_read.input_tokens": cacheReadTokens,
    "gen_ai.usage.cache_creation.input_tokens": cacheWriteTokens,
  };
}

function messages(role: string, texts: readonly string[], more: Attributes = {}): string {
  const parts = texts.map((text) => ({ type: "text", content: shorten(text, MAX_CONTENT_LENGTH / texts.length) }));
  return JSON.stringify([{ role, parts, ...more }]);
}

export class Spans {
  readonly ended: EndedSpan[] = [];
  readonly #open = new Map<string, Span>();
  /** For the agent and each subagent, by its span: when the input of its next model call was ready. */
  readonly #readyAt = new Map<string, string>();
  /** The same for the agent's response that is arriving, whose first calls may end before it does. */
  #askedAt: string | undefined;
  readonly #prompts: string[] = [];

  constructor(private readonly run: TracedRun) {
    const attributes = { ...this.#ofAgent(run.agent), ...run.ofRoot };
    this.#begin(ROOT, undefined, `invoke_agent ${run.agent}`, run.createdAt, attributes);
  }

  apply(event: RunEvent): void {
    const { at, type, payload } = event;
    const agent = event.parentToolId ?? ROOT;
    switch (type) {
      case "ui.message.user":
        if (this.#prompts.push(payload.text) === 1) this.#readyAt.set(ROOT, at);
        return;
      case "ui.iteration":
        this.#askedAt = this.#readyAt.get(ROOT);
        return;
      case "model.responded":
        return this.#responded(event);
      case "run.retrying":
        this.#modelCall(event, undefined, {}, "retried");
        return;
      case "run.resumed":
        this.#open.get(ROOT)?.marks.push({ name: "longrein.run.resumed", at });
        this.#askedAt = undefined;
        for (const key of [ROOT, ...this.#readyAt.keys()]) this.#readyAt.set(key, at);
        return;
      case "ui.tool.call":
        return this.#called(event);
      case "ui.tool.call.start":
        this.#readyAt.set(payload.toolId, at);
        Object.assign(this.#open.get(payload.toolId)?.attributes ?? {}, { "longrein.policy.tier": payload.tier });
        return;
      case "approval.requested":
        return this.#begin(payload.approvalId, payload.toolId, "wait approval", at, {
          "longrein.policy.rule": payload.rule,
        });
      case "approval.resolved":
        return this.#end(payload.approvalId, event, {
          "longrein.approval.decision": payload.decision,
          "longrein.approval.by": payload.by,
        });
      case "tool.requested":
        return this.#begin(`result ${payload.toolId}`, payload.toolId, "wait client_tool", at, {});
      case "ui.tool.result":
      case "ui.tool.blocked":
        this.#readyAt.set(agent, at);
        return this.#answered(event);
      case "run.completed":
      case "run.failed":
      case "run.cancelled":
        return this.#finished(event);
    }
  }

  #ofAgent(name: string): Attributes {
    return {
      "gen_ai.operation.name": "invoke_agent",
      "gen_ai.provider.name": this.run.provider,
      "gen_ai.agent.name": name,
    };
  }

  #content(attributes: Attributes): Attributes {
    return this.run.withContent ? attributes : {};
  }

  #begin(
    key: string,
    parentKey: string | undefined,
    name: string,
    startedAt: string,
    more: Attributes,
    kind = SpanKind.INTERNAL,
  ): void {
    this.#open.set(key, {
      key,
      parentKey,
      name,
      kind,
      startedAt,
      attributes: { ...this.run.common, ...more },
      marks: [],
    });
  }

  #end(key: string, { at, seq }: RunEvent, more: Attributes = {}, error?: string): void {
    const span = this.#open.get(key);
    if (!span) return;
    this.#open.delete(key);
    this.ended.push({
      ...span,
      attributes: { ...span.attributes, ...more, "error.type": error },
      endedAt: at,
      seq,
      error,
    });
  }

  #responded(event: RunEvent<"model.responded">): void {
    const { usage, model } = event.payload;
    // The engine tells of a subagent's response before it has counted the output.
    const unknown = event.parentToolId ? { "gen_ai.usage.output_tokens": undefined } : {};
    this.#modelCall(event, model, { "gen_ai.response.model": model, ...usageOf(usage), ...unknown });
  }

  #modelCall(event: RunEvent, model: string | undefined, more: Attributes, error?: string): void {
    const agent = event.parentToolId ?? ROOT;
    const key = `model ${event.seq}`;
    const startedAt = (agent === ROOT && this.#askedAt) || (this.#readyAt.get(agent) ?? event.at);
    const attributes = {
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": this.run.provider,
      "gen_ai.request.model": model,
    };
    this.#begin(key, agent, model ? `chat ${model}` : "chat", startedAt, attributes, SpanKind.CLIENT);
    this.#end(key, event, more, error);
    this.#readyAt.set(agent, event.at);
    if (agent === ROOT) this.#askedAt = undefined;
  }

  #called({ at, parentToolId = ROOT, payload }: RunEvent<"ui.tool.call">): void {
    const { toolId, toolName, input, runsInClient } = payload;
    const call = {
      "gen_ai.tool.name": toolName,
      "gen_ai.tool.call.id": toolId,
      ...this.#content({ "gen_ai.tool.call.arguments": shorten(JSON.stringify(input), MAX_CONTENT_LENGTH) }),
    };
    if (toolName === "Agent") {
      const name = shorten(String(input.subagent_type ?? "general-purpose"), 100);
      return this.#begin(toolId, parentToolId, `invoke_agent ${name}`, at, { ...call, ...this.#ofAgent(name) });
    }
    const kind = {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.type": runsInClient ? "function" : "extension",
    };
    this.#begin(toolId, parentToolId, `execute_tool ${toolName}`, at, { ...call, ...kind });
  }

  #answered(event: RunEvent<"ui.tool.result" | "ui.tool.blocked">): void {
    const { toolId } = event.payload;
    this.#end(`result ${toolId}`, event);
    if (event.type === "ui.tool.blocked")
      return this.#end(toolId, event, { "longrein.policy.rule": event.payload.rule }, "refused");
    const { output, isError, outcomeUnknown } = event.payload;
    const result = this.#content({ "gen_ai.tool.call.result": shorten(output, MAX_CONTENT_LENGTH) });
    this.#end(toolId, event, result, outcomeUnknown ? "outcome_unknown" : isError ? "tool_error" : undefined);
  }

  #finished(event: RunEvent<"run.completed" | "run.failed" | "run.cancelled">): void {
    const { type, payload } = event;
    const answer =
      type === "run.completed" ? messages("assistant", [payload.text], { finish_reason: "stop" }) : undefined;
    const more = {
      ...usageOf(payload.usage),
      "longrein.run.status": type.slice("run.".length),
      "longrein.run.cost_usd": payload.costUsd,
      ...this.#content({ "gen_ai.input.messages": messages("user", this.#prompts), "gen_ai.output.messages": answer }),
    };
    this.#end(ROOT, event, more, type === "run.failed" ? payload.code : undefined);
  }
}
