import { execFile } from "node:child_process";
import { lstatSync, rmdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { codeOf, isRecord, LongreinError, messageOf } from "../protocol/errors.js";

export interface SandboxStatus {
  on: boolean;
  reason: string;
}

/** Files that the sandbox shields by mounting over them, making an empty one where there is none. */
export const SHIELDED_FILES = [
  ".bash_profile",
  ".bashrc",
  ".gitconfig",
  ".gitmodules",
  ".idea",
  ".mcp.json",
  ".profile",
  ".ripgreprc",
  ".vscode",
  ".zprofile",
  ".zshrc",
];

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
      await promisify(execFile)(program, args, { timeout: 10_000 });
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

/** Removes the sandbox's mount points, which outlive a killed engine, and its empty folders. No command may be running. */
export function removeSandboxLitter(workspace: string): void {
  const claude = join(workspace, ".claude");
  const attempt = (remove: () => void): void => {
    try {
      remove();
    } catch {
      // Absent, or not empty: not litter.
    }
  };
  if (!lstatSync(join(claude, ".cc-writes"), { throwIfNoEntry: false })) return;
  if (!lstatSync(claude).isDirectory()) return;
  const inClaude = ["settings.json", "settings.local.json", "skills", "commands", "agents", "hooks"];
  for (const path of [
    ...SHIELDED_FILES.map((name) => join(workspace, name)),
    ...inClaude.map((name) => join(claude, name)),
  ]) {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (stats?.isFile() && stats.size === 0 && (stats.mode & 0o222) === 0) attempt(() => rmSync(path));
  }
  attempt(() => rmdirSync(join(claude, ".cc-writes")));
  attempt(() => rmdirSync(claude));
}
