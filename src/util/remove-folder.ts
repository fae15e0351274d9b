import { execFile } from "node:child_process";
import { lstatSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { promisify } from "node:util";
import { hostPath, realPathSoFar } from "./paths.js";
import { pinFolder } from "./pinned.js";

/** Removes a folder that commands have written in. Unlike Node's, the system's `rm` follows no link that they swap in. */
export function removeFolder(path: string): Promise<void> {
  return removeAt(join(realPathSoFar(dirname(path)), basename(path)));
}

/** The same where the folders above it may be swapped too, so that none of them may be a link. */
export async function removeAt(realPath: string): Promise<void> {
  if (!lstatSync(realPath, { throwIfNoEntry: false })) return;
  const parent = pinFolder(dirname(realPath));
  const run = (program: string, ...args: string[]): Promise<unknown> =>
    promisify(execFile)(program, args, { cwd: parent.path, env: { PATH: hostPath() } });
  const name = `./${basename(realPath)}`;
  try {
    await run("rm", "-rf", name).catch(async () => {
      // Go, for one, makes the folders of its cache read-only. A file may be a hard link, so its mode is left alone.
      await run("find", name, "-type", "d", "!", "-perm", "-u=rwx", "-exec", "chmod", "u+rwx", "{}", ";").catch(
        () => {},
      );
      await run("rm", "-rf", name);
    });
  } finally {
    parent.close();
  }
}
