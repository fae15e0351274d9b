import { z } from "zod";
import type { Door } from "../door.js";
import { route } from "../route.js";

const messageSchema = z.unknown().describe("A JSON-RPC message of the Model Context Protocol.");

export function mcpRoutes(door: Door): void {
  route(
    door,
    {
      id: "mcp",
      method: "post",
      path: "/mcp",
      summary: "Hand over a task and come back for it, as an MCP server over streamable HTTP",
      body: messageSchema,
      answer: messageSchema,
    },
    async (call) => (await import("./respond.js")).respond(door, call),
  );
}
