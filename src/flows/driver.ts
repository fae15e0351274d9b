import type { Core } from "../runtime/core.js";

export function driveFlows(_core: Core, _onError: (error: unknown) => void): { stop(): Promise<void> } {
  return { stop: async () => {} };
}
