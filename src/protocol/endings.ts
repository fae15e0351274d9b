// Apart from the schemas, so that a browser can use these without loading zod.
export type FinalEventType = "run.completed" | "run.failed" | "run.cancelled";

export function isFinalType(type: string): type is FinalEventType {
  return type === "run.completed" || type === "run.failed" || type === "run.cancelled";
}

export function isFinished(status: string): boolean {
  return status === "completed" || status === "failed" || status === "cancelled";
}
