import type { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { type HostedTool, textResult } from "../../engine/hosted-tools.js";
import { withUsableSchemas } from "../../engine/mcp/schemas.js";
import { messageOf } from "../../protocol/errors.js";
import type { McpServerConfig } from "../../sdk/index.js";
import { forOneConnection } from "../../sdk/tools.js";
import type { Context } from "../context.js";
import type { Contribution } from "../plan/hooks.js";
import type { Agent, AgentServer } from "../settings/types.js";
import type { RemoteServer } from "./remote-servers.js";
import { throughAdapter } from "./subprocess.js";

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

/**
 * What an agent's MCP servers add to a run. The built-in ones are their extensions' business.
 * With no `threadId`, as for a spare, nothing is connected to.
 */
export async function serversOf(context: Context, agent: Agent, threadId: string | undefined): Promise<Contribution> {
  const servers: Record<string, McpServerConfig> = {};
  const notices: string[] = [];
  const hostedFor = async (name: string, server: AgentServer): Promise<HostedTool[]> => {
    if ("instance" in server) return fromInstance(name, server);
    if (!("url" in server) || !agent.tenantsServers?.includes(name)) {
      servers[name] = server.adapt ? throughAdapter(name, server) : server;
      return [];
    }
    const { type, url, headers = {} } = server;
    return threadId ? fromRemote(context, { threadId, name, type, url, headers, publicOnly: true }, notices) : [];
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
