import { setImmediate } from "node:timers/promises";
import type { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import type { HostedTool } from "../../engine/hosted-tools.js";
import { ToolHost } from "../../engine/tool-host.js";
import { type MemoryOwner, memoryOwnerSchema } from "../../protocol/memories.js";
import { parseRequest } from "../../protocol/parse.js";
import type { Store } from "../../store/store.js";
import { memoryTools } from "./tools.js";

export interface MemoryServer {
  server: McpServer;
  /** Resolves once the calls that have arrived are done, so that the store can be closed. */
  finish(): Promise<void>;
}

/** Calls run in the order sent, so a search finds what was stored just ahead of it. */
export function createMemoryServer(store: Store, owner: MemoryOwner): MemoryServer {
  let last: Promise<unknown> = Promise.resolve();
  const inTurn = ({ definition, call }: HostedTool): HostedTool => ({
    definition,
    call(input, signal) {
      const result = last.then(() => call(input, signal));
      last = result.catch(() => undefined);
      return result;
    },
  });
  return {
    server: new ToolHost(memoryTools(store, parseRequest(memoryOwnerSchema, owner)).map(inTurn)).server,
    async finish() {
      // A request that has just been read is not in line yet.
      await setImmediate();
      await last;
    },
  };
}
