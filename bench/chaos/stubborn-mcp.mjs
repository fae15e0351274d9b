// An MCP server with no tools that outlives its input by two minutes, so that only a kill ends it in time.
import { createInterface } from "node:readline";

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const greeting = {
    protocolVersion: params?.protocolVersion,
    capabilities: {},
    serverInfo: { name: "stubborn", version: "1" },
  };
  const answer =
    method === "initialize" ? { result: greeting } : { error: { code: -32601, message: "No such method." } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}
setTimeout(() => {}, 120_000);
