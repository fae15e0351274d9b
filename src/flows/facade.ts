export type { Handoff, RoutingSignal } from "../protocol/handoff.js";
export { createSdkMcpServer, tool } from "../sdk/index.js";
export { HANDOFF_ENVELOPE_SCHEMA, ROUTING_SIGNAL_SCHEMA, type RouteOffer } from "./handoff.js";
export {
  type StepRequest,
  type StepResult,
  StepSessionClient,
  StepSessionClient as ClaudeSDKClient,
} from "./session/client.js";
export { createDangerousCommandHook, isBlockedCommand } from "./session/guards.js";
export { createHighTrustOptions, createOptionsFromPlan, type StepPlan } from "./session/options.js";
export { querySimple, queryWithOptions } from "./session/query.js";
export { ALL_STANDARD_TOOLS, computeDisallowedTools } from "./session/standard-tools.js";
export type { StepSession, StepSetup } from "./session/step-session.js";
export { createTelemetryHook, type ToolTelemetry } from "./session/telemetry.js";
