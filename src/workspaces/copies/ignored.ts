import { dirname, join, resolve } from "node:path";
import { copyTree } from "../../util/copy-tree.js";
import { Boundary, readStart } from "../../util/paths.js";
import { makeFolders } from "../../util/pinned.js";
import { decodeText } from "../../util/text.js";
import { records } from "../git.js";
import type { Copy } from "./copy.js";
import { lookAt } from "./scan.js";

const INCLUDE_FILE = ".worktreeinclude";
const MAX_LIST_BYTES = 1024 ** 2;

/** The text of a small file in `folder`, or nothing. */
export function textIn(folder: string, name: string): string {
  try {
    return decodeText(readStart(new Boundary(folder).open(name), MAX_LIST_BYTES));
  } catch {
    return "";
  }
}

/** The patterns of the agent's setting and of the workspace's own list, made to count from the top of the repository. */
export function ignoredPatterns(workspace: string, prefix: string, configured: readonly string[]): string[] {
  const folder = prefix.replace(/[\\*?[]/g, "\\$&");
  return [...configured, ...textIn(workspace, INCLUDE_FILE).split(/\r\n?|\n/)]
    .map((line) => line.trim().replace(/^(!?)\.\//, "$1/"))
    .filter((line) => line !== "" && !line.startsWith("#"))
    .map((line) => {
      const [, not = "", pattern = ""] = /^(!?)(.*)$/.exec(line) ?? [];
      const isAnchored = pattern.slice(0, -1).includes("/");
      return prefix && isAnchored ? `${not}/${folder}/${pattern.replace(/^\//, "")}` : line;
    });
}

/** Copies the files under `top` that the copy's patterns name and git does not track. It replaces nothing. */
export async function copyIgnored(copy: Copy, top: string): Promise<void> {
  const { ignored, prefix } = copy.state;
  if (ignored.length === 0) return;
  const args = ["ls-files", "-z", "--others", "--ignored", ...ignored.map((pattern) => `--exclude=${pattern}`)];
  const paths = records(await copy.store.git([...args, "--", prefix || "."], { files: top, index: copy.index }));
  const [source, target] = [new Boundary(top, copy.host.hidden), new Boundary(copy.top)];
  for (const path of paths) {
    const to = join(target.folder, path.replace(/\/$/, ""));
    // The base may have a link where the workspace has a folder.
    if (target.locate(to) !== to || lookAt(target.folder, path)) continue;
    makeFolders(dirname(to));
    await copyTree(resolve(top, path), to, (each) => source.holds(each));
  }
}
