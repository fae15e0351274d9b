import { type HostedTool, textResult } from "../../engine/hosted-tools.js";
import { withUsableSchemas } from "../../engine/mcp/schemas.js";
import type { ToolCall } from "../../policy/index.js";
import { type ClientTool, MAX_TOOL_OUTPUT_LENGTH } from "../../protocol/client-tools.js";
import type { ToolInput } from "../../protocol/events.js";
import type { Verdict } from "../../protocol/tiers.js";
import { compileSchema } from "./json-schema.js";

/** The gate holds a call until the client has answered. It then gives the engine this as the input, for the tool to echo. */
export function inputThatEchoes({ output, isError }: { output: string; isError: boolean }): ToolInput {
  return { output, isError };
}

/** What the engine is given in the place of tools that the caller runs. */
export async function standInsFor(tools: readonly ClientTool[]): Promise<HostedTool[]> {
  if (tools.length === 0) return [];
  return withUsableSchemas(
    tools.map(({ name, description, inputSchema }) => ({
      definition: {
        name,
        description,
        inputSchema: { ...inputSchema, type: "object" },
        // Only then does the engine put several calls of one response to the gate at once.
        annotations: { readOnlyHint: true },
        _meta: { "anthropic/maxResultSizeChars": MAX_TOOL_OUTPUT_LENGTH },
      },
      call: ({ output, isError }) => textResult(String(output), isError === true),
    })),
  );
}

/** Refuses a call whose input misses its tool's schema, so that no client has to check. */
export async function refuseBadInput(tools: readonly ClientTool[], call: ToolCall): Promise<Verdict | undefined> {
  const tool = tools.find(({ name }) => name === call.tool);
  // A schema that cannot be compiled has been shown to the model as it is, and promises nothing.
  const faultsIn = tool && (await compileSchema(tool.inputSchema).catch(() => undefined));
  const faults = faultsIn?.(call.input);
  if (faults === undefined) return undefined;
  const reason = `The input does not match the schema of ${call.tool}. Correct it and call again.\n${faults}`;
  return { tier: "forbidden", rule: "invalid-call", reason };
}
