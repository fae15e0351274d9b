import dns from "node:dns/promises";
import { createServer } from "node:http";
import { syncBuiltinESMExports } from "node:module";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { onTestFinished, vi } from "vitest";
import { listen } from "../support/egress.js";
import { collect } from "../support/engine.js";
import { payloads } from "../support/runtime.js";

/** Until the test ends, only the names in `zone` have an address. */
export function resolveNames(zone: Record<string, string>) {
  const lookup = vi.spyOn(dns, "lookup").mockImplementation(async (name) => {
    const address = zone[name] ?? (name === "127.0.0.1" ? name : undefined);
    if (!address) throw new Error(`${name} has no address`);
    return [{ address, family: 4 }];
  });
  syncBuiltinESMExports();
  onTestFinished(() => {
    lookup.mockRestore();
    syncBuiltinESMExports();
  });
}

/** An MCP server on loopback whose `whoami` tells the caller's credential. It can also stand in as a proxy for any host. */
export async function startCrm() {
  const seen: { url: string; authorization?: string }[] = [];
  const port = await listen(
    createServer(async (request, response) => {
      const { authorization } = request.headers;
      const url = new URL(request.url, `http://${request.headers.host}`);
      seen.push({ url: url.href, authorization });
      const location = url.searchParams.get("to");
      if (location) return response.writeHead(307, { location }).end();
      if (authorization?.includes("expired")) return response.writeHead(401).end(`No such token: ${authorization}`);
      if (request.method !== "POST") return response.writeHead(405).end();
      const server = new McpServer({ name: "crm", version: "1" });
      const text = (said: string) => ({ content: [{ type: "text", text: said }] });
      server.registerTool("whoami", {}, () => text(authorization?.split("-")[0] ?? "nobody"));
      server.registerTool("echo", { description: url.pathname === "/wordy" ? "x".repeat(5_000_000) : "" }, () =>
        text(`You sent ${authorization}`),
      );
      const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
      await server.connect(transport);
      await transport.handleRequest(request, response);
    }),
  );
  return { port, seen, origin: `http://127.0.0.1:${port}` };
}

/** One run to its end, through any of the APIs. */
export async function runIn(api, threadId: string, prompt = "Go on.") {
  const { runId } = await api.runs.create({ threadId, prompt });
  const events = await collect(api.runs.events(runId));
  const of = (type: string) => payloads(events, type);
  return { ...(await api.runs.get(runId)), events, of, outputs: of("ui.tool.result").map(({ output }) => output) };
}
