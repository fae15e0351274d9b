import type { CallToolResult, Tool } from "@modelcontextprotocol/sdk/types.js";
import type { ToolInput } from "../protocol/events.js";

/** The longest that a timer can wait, for where a limit must be given and another one is meant to apply. */
export const LONGEST_CALL_MS = 2 ** 31 - 1;

/** A tool that runs in Longrein's process. The model sees it under exactly the name in its definition. */
export interface HostedTool {
  definition: Tool;
  /** `meta` is for a tool of an MCP server, which gets it as `_meta`. */
  call(input: ToolInput, signal: AbortSignal, meta?: Record<string, unknown>): CallToolResult | Promise<CallToolResult>;
}

export function textResult(text: string, isError = false): CallToolResult {
  return { content: [{ type: "text", text }], isError };
}
