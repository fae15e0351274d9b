// The program that an engine starts in place of an MCP server with `adapt: true`. It offers that server's tools.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { toolsOfClient } from "../engine/mcp/connect.js";
import { withUsableSchemas } from "../engine/mcp/schemas.js";
import { ToolHost } from "../engine/tool-host.js";
import { fetchBy } from "../network/fetch.js";
import { WayOut } from "../network/way-out.js";
import type { McpServerConfig } from "../sdk/index.js";
import { serveOverStdio } from "./stdio-server.js";

const { LONGREIN_ADAPTED_SERVER: entry = "{}", ...env } = process.env;
const [, , name = ""] = process.argv;

function transportTo(server: McpServerConfig): Transport {
  if ("command" in server) {
    const inherited = Object.entries(env).flatMap(([key, value]) => (value === undefined ? [] : [[key, value]]));
    return new StdioClientTransport({ ...server, env: { ...Object.fromEntries(inherited), ...server.env } });
  }
  if (!("url" in server)) throw new Error("LONGREIN_ADAPTED_SERVER names no server.");
  const options = { fetch: fetchBy(new WayOut(env)), requestInit: { headers: server.headers } };
  const url = new URL(server.url);
  return server.type === "sse" ? new SSEClientTransport(url, options) : new StreamableHTTPClientTransport(url, options);
}

const client = new Client({ name: "longrein", version: "1" });
try {
  await client.connect(transportTo(JSON.parse(entry)));
  const tools = await withUsableSchemas(await toolsOfClient(name, client));
  // The engine then knows that the server has gone, as it would without the adapter.
  client.onclose = (): void => void process.stdin.destroy();
  await serveOverStdio(new ToolHost(tools, client.getInstructions()).server);
} finally {
  await client.close();
}
