import { execFileSync, spawnSync } from "node:child_process";
import { appendFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { scratchFolder } from "./scratch.js";

/** A real file system of its own, in memory. Where none can be mounted, the test is skipped. */
export function smallDisk(megabytes: number, skip: () => never) {
  const folder = scratchFolder();
  const bytes = megabytes * 1024 ** 2;
  if (spawnSync("mount", ["-t", "tmpfs", "-o", `size=${bytes}`, "tmpfs", folder]).status !== 0) {
    console.warn("SKIPPED: the test of a full disk mounts a small tmpfs, which needs root on Linux.");
    skip();
  }
  onTestFinished(() => void execFileSync("umount", ["--lazy", folder]));
  const filler = join(folder, "filler");
  return {
    folder,
    fill: () => expect(() => appendFileSync(filler, Buffer.alloc(bytes))).toThrow("ENOSPC"),
    free: () => rmSync(filler),
  };
}
