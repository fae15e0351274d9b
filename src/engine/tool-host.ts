import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { CallToolRequestSchema, ListToolsRequestSchema, type Tool } from "@modelcontextprotocol/sdk/types.js";
import { messageOf } from "../protocol/errors.js";
import { settlesWithin } from "../util/abort.js";
import { type HostedTool, textResult } from "./hosted-tools.js";

const RELIST_TIMEOUT_MS = 10_000;

/** One engine's in-process MCP server. Its tools can change between runs, with no restart. */
export class ToolHost {
  readonly server: McpServer;
  /** The definitions that the engine last read, as JSON. */
  #listed: string | undefined;
  #onListed: (() => void) | undefined;

  constructor(
    private tools: readonly HostedTool[],
    instructions?: string,
  ) {
    const capabilities = { tools: { listChanged: true } };
    this.server = new McpServer({ name: "longrein", version: "1" }, { capabilities, instructions });
    this.server.server.setRequestHandler(ListToolsRequestSchema, () => {
      this.#listed = JSON.stringify(this.#definitions());
      // By then the answer has been written, ahead of any prompt that follows.
      setImmediate(() => this.#onListed?.());
      return { tools: this.#definitions() };
    });
    this.server.server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal }) => {
      const tool = this.tools.find(({ definition }) => definition.name === params.name);
      try {
        return tool
          ? await tool.call(params.arguments ?? {}, signal)
          : textResult(`There is no tool ${params.name}.`, true);
      } catch (error) {
        return textResult(messageOf(error), true);
      }
    });
  }

  /** Resolves once the engine knows of the tools, with whether it had to be told. */
  async offer(tools: readonly HostedTool[]): Promise<boolean> {
    this.tools = tools;
    if (this.#listed === undefined || this.#listed === JSON.stringify(this.#definitions())) return false;
    const listed = new Promise<void>((resolve) => {
      this.#onListed = resolve;
    });
    await this.server.server.sendToolListChanged();
    await settlesWithin(listed, RELIST_TIMEOUT_MS);
    return true;
  }

  #definitions(): Tool[] {
    return this.tools.map(({ definition }) => definition);
  }
}
