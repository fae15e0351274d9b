export type { Flow, FlowRun, StepVisit } from "../protocol/flows.js";
export { loadFlow } from "./definition/load.js";
export * from "./facade.js";
export type { FlowEvent } from "./follow.js";
export { type RunFlowOptions, runFlow } from "./run-flow.js";
