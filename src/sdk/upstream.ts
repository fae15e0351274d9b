// The `/core` entry uses our zod and MCP SDK, where the root entry carries a second copy of each.
export type * from "@anthropic-ai/claude-agent-sdk/core";
export { createSdkMcpServer, query, tool } from "@anthropic-ai/claude-agent-sdk/core";
