export type { Handoff, RoutingSignal } from "../protocol/handoff.js";
export { createSdkMcpServer, tool } from "../sdk/index.js";
export { HANDOFF_ENVELOPE_SCHEMA, ROUTING_SIGNAL_SCHEMA, type RouteOffer } from "./handoff.js";
