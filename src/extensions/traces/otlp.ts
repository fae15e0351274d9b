import { createHash } from "node:crypto";
import { Readable } from "node:stream";
import { ROOT_CONTEXT, type SpanContext, SpanStatusCode, TraceFlags, trace } from "@opentelemetry/api";
import { parseKeyPairsIntoRecord, parseTraceParent } from "@opentelemetry/core";
import { JsonTraceSerializer, ProtobufTraceSerializer } from "@opentelemetry/otlp-transformer";
import { type Resource, resourceFromAttributes } from "@opentelemetry/resources";
import {
  AlwaysOnSampler,
  type ReadableSpan,
  SamplingDecision,
  TraceIdRatioBasedSampler,
  TracerProvider,
} from "@opentelemetry/sdk-trace";
import { WayOut } from "../../network/way-out.js";
import { requireTaken } from "../../runtime/outbox.js";
import type { Settings } from "../../runtime/settings/types.js";
import { VERSION } from "../../runtime/version.js";
import type { TraceSettings } from "./settings.js";
import type { EndedSpan } from "./spans.js";

/** With their content, these stay under the 4 MiB that collectors commonly take. */
const SPANS_PER_REQUEST = 100;

const ENCODINGS = new Map([
  ["http/json", { type: "application/json", serializer: JsonTraceSerializer }],
  ["http/protobuf", { type: "application/x-protobuf", serializer: ProtobufTraceSerializer }],
]);

/** Why no trace can be sent with these settings, if so. */
export function faultIn({ url, protocol }: TraceSettings): string | undefined {
  if (!/^https?:/.test(url) || !URL.canParse(url))
    return "OTEL_EXPORTER_OTLP_ENDPOINT must be an http:// or https:// address.";
  return ENCODINGS.has(protocol)
    ? undefined
    : `OTEL_EXPORTER_OTLP_PROTOCOL is ${protocol}. Use http/protobuf or http/json, with the collector's HTTP port.`;
}

function idOf(digits: number, ...parts: string[]): string {
  return createHash("sha256").update(parts.join("\n")).digest("hex").slice(0, digits);
}

/**
 * Sends spans to a collector. The libraries make and encode them, but their exporter is not used: it retries in memory,
 * which a kill would lose and which holds an ending process up, and it does not go by the operator's proxy.
 */
export class Collector {
  readonly #wayOut: WayOut;
  readonly #resource: Resource;

  constructor(
    env: Settings["env"],
    private readonly settings: TraceSettings,
  ) {
    const { certificate, resource, serviceName } = settings;
    this.#wayOut = new WayOut(certificate ? { ...env, NODE_EXTRA_CA_CERTS: certificate } : env);
    this.#resource = resourceFromAttributes({
      "service.name": "longrein",
      "service.version": VERSION,
      ...parseKeyPairsIntoRecord(resource),
      ...(serviceName && { "service.name": serviceName }),
    });
  }

  /** Ids follow from the run, so its spans make one trace whichever processes send them. */
  async send(
    runId: string,
    traceparent: string | undefined,
    spans: readonly EndedSpan[],
    signal: AbortSignal,
  ): Promise<void> {
    const caller = parseTraceParent(traceparent ?? "") ?? undefined;
    const traceId = caller?.traceId ?? idOf(32, runId);
    if (!this.#isSampled(traceId, caller)) return;
    const { url, protocol, headers } = this.settings;
    const { type, serializer } = ENCODINGS.get(protocol) ?? {};
    for (let from = 0; from < spans.length; from += SPANS_PER_REQUEST) {
      const some = this.#recorded(runId, traceId, caller, spans.slice(from, from + SPANS_PER_REQUEST));
      const body = Buffer.from(serializer?.serializeRequest(some) ?? []);
      const all = { ...parseKeyPairsIntoRecord(headers), "content-type": type, "content-length": body.length };
      requireTaken(
        await this.#wayOut.open(new URL(url), { method: "POST", headers: all, body: Readable.from([body]), signal }),
      );
    }
  }

  close(): void {
    this.#wayOut.close();
  }

  #isSampled(traceId: string, caller: SpanContext | undefined): boolean {
    const { sampler, samplerArgument = "1" } = this.settings;
    if (caller && sampler.startsWith("parentbased_")) return (caller.traceFlags & TraceFlags.SAMPLED) !== 0;
    if (!sampler.endsWith("traceidratio")) return !sampler.endsWith("always_off");
    const { decision } = new TraceIdRatioBasedSampler(Number(samplerArgument)).shouldSample(ROOT_CONTEXT, traceId);
    return decision === SamplingDecision.RECORD_AND_SAMPLED;
  }

  #recorded(
    runId: string,
    traceId: string,
    caller: SpanContext | undefined,
    spans: readonly EndedSpan[],
  ): ReadableSpan[] {
    const recorded: ReadableSpan[] = [];
    const idOfSpan = (key: string): string => idOf(16, runId, key);
    const ids = spans.map(({ key }) => idOfSpan(key));
    const idle = async (): Promise<void> => {};
    const tracer = new TracerProvider({
      resource: this.#resource,
      sampler: new AlwaysOnSampler(),
      idGenerator: { generateTraceId: () => traceId, generateSpanId: () => ids[recorded.length] ?? "" },
      spanProcessors: [
        { onStart: () => {}, onEnd: (span) => void recorded.push(span), forceFlush: idle, shutdown: idle },
      ],
    }).getTracer("longrein", VERSION);
    for (const { name, kind, parentKey, startedAt, endedAt, attributes, marks, error } of spans) {
      const parent = parentKey
        ? { traceId, spanId: idOfSpan(parentKey), traceFlags: TraceFlags.SAMPLED }
        : caller && { ...caller, isRemote: true };
      const within = parent ? trace.setSpanContext(ROOT_CONTEXT, parent) : ROOT_CONTEXT;
      const span = tracer.startSpan(name, { kind, attributes, startTime: new Date(startedAt) }, within);
      for (const mark of marks) span.addEvent(mark.name, new Date(mark.at));
      if (error) span.setStatus({ code: SpanStatusCode.ERROR, message: error });
      span.end(new Date(endedAt));
    }
    return recorded;
  }
}
