import { dirname, join, parse as parsePath } from "node:path";
import { parse } from "jsonc-parser";
import { isRecord } from "../../protocol/errors.js";
import { foldersDown, isThere, SetupFiles } from "./files.js";
import { LOCAL_FILE, MCP_FILE } from "./settings.js";
import { readSubagents } from "./subagents.js";

export interface Unwanted {
  /** Whether a folder that does not count has local settings, which the engine takes from a repository's top. */
  settings: boolean;
  /** By name. */
  servers: string[];
  subagents: string[];
}

function serversIn(folder: string): string[] {
  const [files, path] = [new SetupFiles(folder), join(folder, MCP_FILE)];
  const config: unknown = isThere(path) ? files.attempt("settings", path, () => parse(files.text(path))) : undefined;
  return isRecord(config) && isRecord(config.mcpServers) ? Object.keys(config.mcpServers) : [];
}

function subagentsIn(folder: string): string[] {
  return isThere(join(folder, ".claude/agents")) ? Object.keys(readSubagents(new SetupFiles(folder), false)) : [];
}

/**
 * In a trusted workspace the engine takes MCP servers and subagents from every folder up to `/`, and can only be told to
 * leave them out one by one. These are the ones from folders that do not count. It prefers the nearest of one name.
 */
export function unwantedAbove(
  workspace: string,
  counts: Record<"servers" | "subagents", (folder: string) => boolean>,
): Unwanted {
  const folders = [workspace, ...foldersDown(parsePath(workspace).root, dirname(workspace)).reverse()];
  const unwanted = (namesIn: (folder: string) => string[], isWanted: (folder: string) => boolean): string[] => {
    const others = folders.filter((folder) => !isWanted(folder)).flatMap(namesIn);
    const found = others.length > 0 ? folders.map((folder) => ({ folder, names: namesIn(folder) })) : [];
    return [...new Set(others)].filter(
      (name) => !isWanted(found.find(({ names }) => names.includes(name))?.folder ?? ""),
    );
  };
  const settings = folders.some((folder) => !counts.servers(folder) && isThere(join(folder, LOCAL_FILE)));
  return { settings, servers: unwanted(serversIn, counts.servers), subagents: unwanted(subagentsIn, counts.subagents) };
}
