import { CODING_TOOLS, OTHER_TOOLS } from "./engine-tools.js";
import { Toolbox, type ToolSpec } from "./tools.js";

/** Serves the tools that run in Longrein's process. */
export const OWN_TOOLS_SERVER = "longrein";
export const ENGINE_TOOLS = new Toolbox([...CODING_TOOLS, ...OTHER_TOOLS]);

export interface ToolName {
  full: string;
  /** The name without `mcp__SERVER__`. */
  bare: string;
  /** From an MCP server that is not Longrein's, so its name proves nothing about what it does. */
  thirdParty: boolean;
  spec: ToolSpec | undefined;
}

function clientSpec(name: string): ToolSpec {
  return { name, runsIn: "client", changesFiles: false, rule: { name: "client-tool", does: "is run by the caller" } };
}

export function parseToolName(
  full: string,
  context: { tools?: Toolbox; ownServers?: readonly string[]; clientTools?: readonly string[] },
): ToolName {
  if (context.clientTools?.includes(full)) return { full, bare: full, thirdParty: false, spec: clientSpec(full) };
  const { tools = ENGINE_TOOLS, ownServers = [OWN_TOOLS_SERVER, ...tools.servers] } = context;
  const [, server, bare = full] = /^mcp__(.+?)__(.+)$/s.exec(full) ?? [];
  const thirdParty = server !== undefined && !ownServers.includes(server);
  return { full, bare, thirdParty, spec: thirdParty ? undefined : tools.get(bare) };
}
