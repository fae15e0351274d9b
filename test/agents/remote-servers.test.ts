import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { expect, it, onTestFinished } from "vitest";
import { RemoteServers } from "../../src/runtime/tools/remote-servers.js";
import { serversOf } from "../../src/runtime/tools/servers.js";
import { listen } from "../support/egress.js";
import { startCrm } from "./support.js";

function openServers() {
  const servers = new RemoteServers({});
  onTestFinished(() => servers.close());
  return servers;
}

/** Its tool counts the calls of each session. */
async function startCounter(type: "http" | "sse") {
  const sessions = new Map();
  async function begin(transport, id: string) {
    const server = new McpServer({ name: "counter", version: "1" });
    let count = 0;
    server.registerTool("count", {}, () => ({ content: [{ type: "text", text: String(++count) }] }));
    sessions.set(id, transport);
    await server.connect(transport);
    return transport;
  }
  const site = createServer(async (request, response) => {
    const id = request.headers["mcp-session-id"] ?? new URL(request.url, "http://any").searchParams.get("sessionId");
    if (id && !sessions.has(id)) return response.writeHead(404).end();
    if (type === "sse" && id) return sessions.get(id).handlePostMessage(request, response);
    if (type === "sse") {
      const transport = new SSEServerTransport("/messages", response);
      return begin(transport, transport.sessionId);
    }
    const fresh = randomUUID();
    const made = () => begin(new StreamableHTTPServerTransport({ sessionIdGenerator: () => fresh }), fresh);
    await (sessions.get(id) ?? (await made())).handleRequest(request, response);
  });
  return { url: `http://127.0.0.1:${await listen(site)}/`, forget: () => sessions.clear() };
}

it.each(["http", "sse"])(
  "keeps a session for each thread over %s, and begins another when it is lost",
  async (type) => {
    const { url, forget } = await startCounter(type);
    const servers = openServers();
    const count = async (threadId: string) => {
      const [tool] = await servers.toolsOf({ threadId, name: "s", type, url, headers: {}, publicOnly: false });
      return (await tool.call({}, new AbortController().signal)).content[0].text;
    };
    expect([await count("a"), await count("a"), await count("b")]).toEqual(["1", "2", "1"]);
    forget();
    expect(await count("a")).toBe("1");
  },
);

it("lets a tenant's credential set only a header that the operator's server has left blank", async () => {
  const url = `${(await startCrm()).origin}/`;
  const context = { remoteServers: openServers() };
  const credential = { type: "mcp", url, header: "X-Role", id: "one", read: async () => "admin" };
  const isUsed = async (headers, tenant) => {
    const agent = { mcpServers: { crm: { type: "http", url, headers } }, mcpTimeoutSeconds: 5 };
    return (await serversOf(context, agent, { threadId: "a", tenant }, [credential])).tools.length > 0;
  };
  expect(await isUsed({}, null)).toBe(true);
  expect(await isUsed({}, "acme")).toBe(false);
  expect(await isUsed({ "x-role": "user" }, "acme")).toBe(false);
  expect(await isUsed({ "x-role": "" }, "acme")).toBe(true);
});
