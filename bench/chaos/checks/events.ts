import type { EventType, RunEvent } from "../../../src/protocol/events.js";

/** Each is a promise that was broken. */
export type Faults = Generator<string, void>;

export function eventsOf<T extends EventType>(
  log: readonly RunEvent[],
  ...types: T[]
): Extract<RunEvent, { type: T }>[] {
  return log.filter((event): event is Extract<RunEvent, { type: T }> => types.some((type) => type === event.type));
}

export function eventsOfCall(log: readonly RunEvent[], id: string): RunEvent[] {
  return log.filter(({ payload }) => "toolId" in payload && payload.toolId === id);
}

export function decisionsOn(log: readonly RunEvent[], approvalId: string | undefined): string[] {
  return eventsOf(log, "approval.resolved")
    .filter(({ payload }) => payload.approvalId === approvalId)
    .map(({ payload }) => payload.decision);
}

export const isCompleted = (log: readonly RunEvent[]): boolean => log.at(-1)?.type === "run.completed";
