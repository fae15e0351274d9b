// What Longrein reads from other services, tried in this process against servers of our own.
import { createServer, type RequestListener } from "node:http";
import { json } from "node:stream/consumers";
import { z } from "zod";
import { connectRemote } from "../../src/engine/mcp/remote.js";
import { allPages } from "../../src/extensions/forges/kinds/forge.js";
import { Rest } from "../../src/extensions/forges/kinds/rest.js";
import { WayOut } from "../../src/network/way-out.js";
import { listenOnLoopback } from "../loopback.js";
import { type Case, directly, kept, MiB, times, x } from "./case.js";

const callSchema = z.object({ id: z.number().optional(), method: z.string() });

async function against(listener: RequestListener, ask: (url: string) => Promise<unknown>): Promise<string> {
  const server = createServer(listener);
  const port = await listenOnLoopback(server);
  const answer = await directly(() => ask(`http://127.0.0.1:${port}`));
  server.close().closeAllConnections();
  return answer;
}

/** Lists and calls the one tool of an MCP server, which is reached through `redirects` redirects. */
function mcp({ listed = 1, answered = 1, redirects = 0 }): Promise<string> {
  const results: Record<string, () => object> = {
    initialize: () => ({
      protocolVersion: "2025-06-18",
      capabilities: { tools: {} },
      serverInfo: { name: "a", version: "1" },
    }),
    "tools/list": () => ({ tools: [{ name: "a", description: x(listed), inputSchema: { type: "object" } }] }),
    "tools/call": () => ({ content: [{ type: "text", text: x(answered) }] }),
  };
  const listener: RequestListener = async (request, response) => {
    const left = Number(request.url?.slice(1));
    if (left > 0) return response.writeHead(307, { location: `/${left - 1}` }).end();
    if (request.method !== "POST") return response.writeHead(405).end();
    const { id, method } = callSchema.parse(await json(request));
    if (id === undefined) return response.writeHead(202).end();
    response.setHeader("content-type", "application/json");
    return response.end(JSON.stringify({ jsonrpc: "2.0", id, result: results[method]?.() }));
  };
  return against(listener, async (url) => {
    const send: typeof fetch = (address, init) => fetch(address, { ...init, redirect: "manual" });
    const session = await connectRemote("a", { type: "http", url: `${url}/${redirects}` }, send);
    try {
      const result = await session.tools[0]?.call({}, new AbortController().signal);
      if (result?.isError !== undefined || !result) throw new Error(JSON.stringify(result));
    } finally {
      await session.close();
    }
  });
}

function forgeAnswer(length: number): Promise<string> {
  return against(
    (_request, response) => response.end(JSON.stringify(x(length - 2))),
    (url) =>
      new Rest({ kind: "gitea", url, token: "a-token", tokenEnv: "A" }, new WayOut({}), {}).call(
        "GET",
        url,
        z.string(),
      ),
  );
}

async function checks(count: number): Promise<string> {
  const read = await allPages(100, async (page) => times(Math.min(100, count - 100 * (page - 1)), String));
  return kept(read.length, count);
}

// biome-ignore format: one case a line
export const SERVICES: Case[] = [
  ["MCP server: list", 4 * MiB - 999, 200 * MiB, /list of tools is over/, (listed) => mcp({ listed })],
  ["MCP server: answer", 64 * MiB - 999, 300 * MiB, /answered with over/, (answered) => mcp({ answered })],
  ["MCP server: redirects", 3, 1000, /more than 3 times/, (redirects) => mcp({ redirects })],
  ["forge: answer", 16 * MiB, 300 * MiB, /16777216|16 MiB/, forgeAnswer],
  ["forge: checks", 500, 1e6, /Kept 500\./, checks],
];
