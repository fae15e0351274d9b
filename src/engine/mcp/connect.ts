import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import type { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { CallToolResultSchema, ListToolsResultSchema, type Tool } from "@modelcontextprotocol/sdk/types.js";
import { type HostedTool, LONGEST_CALL_MS } from "../hosted-tools.js";
import { usableNames } from "./names.js";

/** Far more than a model's context holds. It also ends a list whose pages go round in a circle. */
const MAX_TOOLS = 10_000;

function prefixOf(server: string): string {
  return `mcp__${server}__`;
}

async function everyTool(server: string, client: Client): Promise<Tool[]> {
  if (!client.getServerCapabilities()?.tools) return [];
  const tools: Tool[] = [];
  let cursor: string | undefined;
  for (let pages = 0; pages < MAX_TOOLS && tools.length <= MAX_TOOLS; pages++) {
    // `listTools` would also compile each output schema, and fail for all if one is in another draft.
    const page = await client.request({ method: "tools/list", params: { cursor } }, ListToolsResultSchema);
    tools.push(...page.tools);
    cursor = page.nextCursor;
    if (!cursor && tools.length <= MAX_TOOLS) return [...new Map(tools.map((tool) => [tool.name, tool])).values()];
  }
  throw new Error(`The MCP server "${server}" lists over ${MAX_TOOLS} tools, or its list never ends.`);
}

/** Every tool of a connected server, under a name that the API takes after the server's prefix. */
export async function toolsOfClient(server: string, client: Client): Promise<HostedTool[]> {
  const tools = await everyTool(server, client);
  const names = usableNames(
    prefixOf(server),
    tools.map(({ name }) => name),
  );
  return tools.map(({ name, description, outputSchema, ...rest }) => {
    const usable = names.get(name) ?? name;
    const alias = usable === name ? undefined : `Its server calls it ${JSON.stringify(name)}.`;
    return {
      definition: { ...rest, name: usable, description: [alias, description].filter(Boolean).join(" ") },
      call: (input, signal, _meta) =>
        client.request({ method: "tools/call", params: { name, arguments: input, _meta } }, CallToolResultSchema, {
          signal,
          // The signal ends the call; the client's own limit of one minute should not.
          timeout: LONGEST_CALL_MS,
        }),
    };
  });
}

/** The tools of an in-process MCP server, named as the engine would name them. Any number of engines can share them. */
export async function toolsOfServer(name: string, server: McpServer): Promise<HostedTool[]> {
  const [clientEnd, serverEnd] = InMemoryTransport.createLinkedPair();
  const client = new Client({ name: "longrein", version: "1" });
  await server.connect(serverEnd);
  await client.connect(clientEnd);
  return (await toolsOfClient(name, client)).map(({ definition, call }) => ({
    definition: { ...definition, name: prefixOf(name) + definition.name },
    call,
  }));
}
