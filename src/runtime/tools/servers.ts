import type { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { type HostedTool, textResult } from "../../engine/hosted-tools.js";
import { withUsableSchemas } from "../../engine/mcp/schemas.js";
import { messageOf } from "../../protocol/errors.js";
import type { McpServerConfig } from "../../sdk/index.js";
import { forOneConnection } from "../../sdk/tools.js";
import type { Context } from "../context.js";
import type { Contribution } from "../plan/hooks.js";
import type { Agent, AgentServer } from "../settings/types.js";
import { matchKeyOf, type ThreadCredential } from "../vaults/credentials.js";
import type { RemoteServer } from "./remote-servers.js";
import { throughAdapter } from "./subprocess.js";
import { calledBy, type ToolCaller } from "./tool-context.js";

/** An in-process server is connected once, whatever the number of agents and engines that use it. */
const connected = new WeakMap<object, Map<string, Promise<HostedTool[]>>>();

async function connect(name: string, server: McpServer): Promise<HostedTool[]> {
  const { toolsOfServer } = await import("../../engine/mcp/connect.js");
  return withUsableSchemas(await toolsOfServer(name, server));
}

function limitedTo(ms: number, { definition, call }: HostedTool): HostedTool {
  return {
    definition,
    async call(input, signal) {
      const limit = new AbortController();
      const timer = setTimeout(() => limit.abort(), ms);
      try {
        return await call(input, AbortSignal.any([signal, limit.signal]));
      } catch (error) {
        if (!limit.signal.aborted) throw error;
        return textResult(`${definition.name} timed out after ${ms / 1000}s. What it did is unknown.`, true);
      } finally {
        clearTimeout(timer);
      }
    },
  };
}

/** The tools of a server that Longrein connects to for the thread. The run goes on without one that fails. */
async function fromRemote({ remoteServers }: Context, server: RemoteServer, notices: string[]): Promise<HostedTool[]> {
  try {
    return await remoteServers.toolsOf(server);
  } catch (error) {
    notices.push(`This run goes on without a server. ${messageOf(error)}`);
    return [];
  }
}

function fromInstance(name: string, server: Extract<McpServerConfig, { type: "sdk" }>): Promise<HostedTool[]> {
  const byName = connected.get(server.instance) ?? new Map<string, Promise<HostedTool[]>>();
  const free = forOneConnection(server);
  const tools = byName.get(name) ?? connect(name, "instance" in free ? free.instance : server.instance);
  connected.set(server.instance, byName.set(name, tools));
  return tools;
}

/** The thread's credential for the server. A tenant's sets no other header than the operator has left blank for it. */
function credentialFor(
  { url, headers = {} }: { url: string; headers?: Record<string, string> },
  credentials: readonly ThreadCredential[],
  isForeign: boolean,
): RemoteServer["credential"] {
  const found = credentials.find((each) => each.type === "mcp" && matchKeyOf(each.url) === matchKeyOf(url));
  if (found?.type !== "mcp") return undefined;
  const { id, read, header } = found;
  const isBlank = Object.entries(headers).some(
    ([name, value]) => name.toLowerCase() === header?.toLowerCase() && !value,
  );
  return isForeign && header !== undefined && !isBlank ? undefined : { id, read, header };
}

/**
 * What an agent's MCP servers add to a run. The built-in ones are their extensions' business.
 * With no `caller`, as for a spare, nothing is connected to.
 */
export async function serversOf(
  context: Context,
  agent: Agent,
  caller: ToolCaller | undefined,
  credentials: readonly ThreadCredential[],
): Promise<Contribution> {
  const servers: Record<string, McpServerConfig> = {};
  const notices: string[] = [];
  const hostedFor = async (name: string, server: AgentServer): Promise<HostedTool[]> => {
    if ("instance" in server) return (await fromInstance(name, server)).map((tool) => calledBy(caller, tool));
    const publicOnly = agent.tenantsServers?.includes(name) ?? false;
    const credential =
      "url" in server ? credentialFor(server, credentials, Boolean(caller?.tenant) && !publicOnly) : undefined;
    if (!("url" in server) || !(publicOnly || credential)) {
      servers[name] = server.adapt ? throughAdapter(name, server) : server;
      return [];
    }
    if (!caller) return [];
    const { type, url, headers = {} } = server;
    return fromRemote(
      context,
      { threadId: caller.threadId, name, type, url, headers, credential, publicOnly },
      notices,
    );
  };
  const tools = Object.entries(agent.mcpServers).map(async ([name, server]) => {
    if (server === "builtin") return [];
    const limit = server.timeout ?? agent.mcpTimeoutSeconds * 1000;
    return (await hostedFor(name, server)).map((tool) => limitedTo(limit, tool));
  });
  return {
    servers,
    tools: (await Promise.all(tools)).flat(),
    opening: { events: notices.map((message) => ({ type: "run.notice", payload: { message } })) },
  };
}
