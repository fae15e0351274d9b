import type { ChildProcess } from "node:child_process";

/** Ends a detached child with all that it has started. */
export function killGroup(child: ChildProcess): void {
  try {
    if (child.pid !== undefined) process.kill(-child.pid, "SIGKILL");
  } catch {
    // They have all ended, or the system has no groups.
    child.kill("SIGKILL");
  }
}
