import type { SettingsReader } from "../../runtime/settings/source.js";

/** OpenTelemetry's standard variables, as they were given. Other programs share them, so a wrong one stops no start. */
export interface TraceSettings {
  url: string;
  protocol: string;
  headers: string | undefined;
  certificate: string | undefined;
  serviceName: string | undefined;
  resource: string | undefined;
  sampler: string;
  samplerArgument: string | undefined;
  withContent: boolean;
}

declare module "../../runtime/settings/types.js" {
  interface ExtensionSettings {
    /** Undefined where no traces are wanted. */
    traces: TraceSettings | undefined;
  }
}

export function readTraces({ text }: SettingsReader): TraceSettings | undefined {
  const word = (name: string): string => text(name)?.trim().toLowerCase() ?? "";
  const otlp = (name: string): string | undefined =>
    text(`OTEL_EXPORTER_OTLP_TRACES_${name}`) ?? text(`OTEL_EXPORTER_OTLP_${name}`);
  const base = text("OTEL_EXPORTER_OTLP_ENDPOINT");
  const url = text("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") ?? (base && `${base.trim().replace(/\/$/, "")}/v1/traces`);
  const isWanted = word("OTEL_SDK_DISABLED") !== "true" && (word("OTEL_TRACES_EXPORTER") || "otlp").includes("otlp");
  if (!url || !isWanted) return undefined;
  return {
    url,
    protocol: otlp("PROTOCOL")?.trim().toLowerCase() ?? "http/json",
    headers: otlp("HEADERS"),
    certificate: otlp("CERTIFICATE"),
    serviceName: text("OTEL_SERVICE_NAME"),
    resource: text("OTEL_RESOURCE_ATTRIBUTES"),
    sampler: word("OTEL_TRACES_SAMPLER") || "parentbased_always_on",
    samplerArgument: text("OTEL_TRACES_SAMPLER_ARG"),
    withContent: /^(true|span_only|span_and_event)$/.test(word("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT")),
  };
}
