export type { Pose } from "./pose.js";
export { type SimulatedDaemon, type SimulatedDaemonOptions, startSimulatedDaemon } from "./simulator/start.js";
