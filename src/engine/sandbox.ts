import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { codeOf, isRecord, LongreinError, messageOf } from "../protocol/errors.js";
import { hostPath } from "../workspaces/paths.js";

export interface SandboxStatus {
  on: boolean;
  reason: string;
}

const PROBES: Partial<Record<NodeJS.Platform, [program: string, ...args: string[]][]>> = {
  linux: [
    ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-net", "--unshare-pid", "true"],
    ["socat", "-V"],
  ],
  darwin: [["sandbox-exec", "-p", "(version 1) (allow default)", "true"]],
};

/** Being installed is not enough: containers and some kernels refuse the namespaces that the sandbox needs. */
async function whyUnavailable(): Promise<string | undefined> {
  const probes = PROBES[process.platform];
  if (!probes) return `there is no sandbox for ${process.platform}`;
  for (const [program, ...args] of probes) {
    try {
      await promisify(execFile)(program, args, { timeout: 10_000, env: { PATH: hostPath() } });
    } catch (error) {
      if (codeOf(error) === "ENOENT") return `${program} is not installed (apt-get install bubblewrap socat)`;
      return `${program} cannot run here: ${String((isRecord(error) && error.stderr) || messageOf(error)).trim()}`;
    }
  }
  return undefined;
}

export async function detectSandbox(mode: "auto" | "required" | "off"): Promise<SandboxStatus> {
  if (mode === "off") return { on: false, reason: "sandbox.mode is off" };
  const reason = await whyUnavailable();
  if (!reason) return { on: true, reason: "commands can write only in their workspace" };
  if (mode === "auto") return { on: false, reason };
  throw new LongreinError("invalid", "sandbox_unavailable", `sandbox.mode is required, but ${reason}.`);
}
