import type { Dirent } from "node:fs";
import { readdir } from "node:fs/promises";
import { resolve } from "node:path";
import type { OwnPaths } from "../../box/paths.js";
import { followSymlinks } from "../../policy/paths.js";
import { messageOf } from "../../protocol/errors.js";
import { isInside } from "../../util/paths.js";
import { readFolder } from "../../util/pinned.js";
import type { OwnTool } from "./own-tool.js";

const MAX_LISTED_ENTRIES = 1000;

/** Reads the folder that `path` leads to at this moment, and no other, whatever link a command swaps in meanwhile. */
async function readInBox(path: string, own: OwnPaths, workspace: string): Promise<Dirent[]> {
  const target = followSymlinks(path, own);
  const onHost = own.onHost(target);
  if (
    onHost === undefined ||
    own.isHidden(target) ||
    (!own.accessTo(target) && !isInside(workspace, target) && !own.isAliased(target) && target !== path)
  )
    throw new Error(`${path} leads outside the workspace.`);
  return readFolder(onHost).catch((error: unknown) => {
    throw new Error(messageOf(error).replace(onHost, path));
  });
}

export const listDir: OwnTool = {
  name: "ListDir",
  aliases: ["LS"],
  runsIn: "runtime",
  changesFiles: false,
  offered: "default",
  coding: true,
  standIn: "Glob",
  file: { use: "list" },
  definition: {
    description: "Lists one folder. Folders come first and end in /, and symbolic links end in @.",
    inputSchema: {
      type: "object",
      properties: {
        path: { type: "string", description: "Absolute, or relative to the workspace, which is the default." },
      },
    },
    annotations: { readOnlyHint: true },
  },
  async call({ path = "." }, { workspace, own }) {
    if (typeof path !== "string") throw new Error("path must be a string.");
    const folder = resolve(workspace, path);
    const entries = await (own ? readInBox(folder, own, workspace) : readdir(folder, { withFileTypes: true }));
    entries.sort((a, b) => Number(b.isDirectory()) - Number(a.isDirectory()) || a.name.localeCompare(b.name));
    const lines = entries
      .slice(0, MAX_LISTED_ENTRIES)
      .map((entry) => entry.name + (entry.isDirectory() ? "/" : entry.isSymbolicLink() ? "@" : ""));
    if (entries.length > lines.length)
      lines.push(`… and ${entries.length - lines.length} more. Use Glob to narrow them down.`);
    return lines.join("\n") || "The folder is empty.";
  },
};
