import { readdir } from "node:fs/promises";
import { resolve } from "node:path";
import { type HostedTool, textResult } from "../../engine/hosted-tools.js";

const MAX_LISTED_ENTRIES = 1000;

/** The policy judges the path before this runs. */
export function listDirTool(workspace: string): HostedTool {
  return {
    definition: {
      name: "ListDir",
      description: "Lists one folder. Folders come first and end in /, and symbolic links end in @.",
      inputSchema: {
        type: "object",
        properties: {
          path: { type: "string", description: "Absolute, or relative to the workspace, which is the default." },
        },
      },
      annotations: { readOnlyHint: true },
    },
    call: async ({ path = "." }) => {
      if (typeof path !== "string") return textResult("path must be a string.", true);
      const entries = await readdir(resolve(workspace, path), { withFileTypes: true });
      entries.sort((a, b) => Number(b.isDirectory()) - Number(a.isDirectory()) || a.name.localeCompare(b.name));
      const lines = entries
        .slice(0, MAX_LISTED_ENTRIES)
        .map((entry) => entry.name + (entry.isDirectory() ? "/" : entry.isSymbolicLink() ? "@" : ""));
      if (entries.length > lines.length)
        lines.push(`… and ${entries.length - lines.length} more. Use Glob to narrow them down.`);
      return textResult(lines.join("\n") || "The folder is empty.");
    },
  };
}
