// Test files share processes, so each leaves its process as it found it.
import { afterAll, vi } from "vitest";
import { endFile } from "./lifetime.js";

afterAll(async () => {
  vi.useRealTimers().restoreAllMocks().unstubAllEnvs();
  await endFile();
});
