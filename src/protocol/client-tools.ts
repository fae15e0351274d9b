import { z } from "zod";
import { eventPayloads } from "./events.js";

const MAX_CLIENT_TOOLS = 128;
const MAX_DESCRIPTION_LENGTH = 20_000;
const MAX_SCHEMA_LENGTH = 100_000;
/** What a run's log keeps of a result, so that a run which resumes gives the model all of it. */
export const MAX_TOOL_OUTPUT_LENGTH = 100_000;

export const clientToolSchema = z.strictObject({
  name: z
    .string()
    .regex(/^[\w-]{1,128}$/, "use up to 128 letters, digits, - and _.")
    .regex(/^(?!mcp__)/, "must not begin with mcp__, which is for an MCP server's tools."),
  description: z.string().max(MAX_DESCRIPTION_LENGTH),
  inputSchema: z
    .record(z.string(), z.unknown())
    .refine(({ type = "object" }) => type === "object", "must be the JSON Schema of an object.")
    .refine((schema) => JSON.stringify(schema).length <= MAX_SCHEMA_LENGTH, `is over ${MAX_SCHEMA_LENGTH} characters.`),
});
export type ClientTool = z.infer<typeof clientToolSchema>;

export function clientToolListOf(tool: typeof clientToolSchema): z.ZodArray<typeof clientToolSchema> {
  return z
    .array(tool)
    .max(MAX_CLIENT_TOOLS)
    .refine((tools) => new Set(tools.map(({ name }) => name)).size === tools.length, "two tools have the same name.");
}

export const clientToolsSchema = clientToolListOf(clientToolSchema);

export const toolRequestSchema = eventPayloads["tool.requested"].extend({ expiresAt: z.string() });
export type ToolRequest = z.infer<typeof toolRequestSchema>;

export function outputAsText(output: unknown): string {
  return typeof output === "string" ? output : (JSON.stringify(output) ?? "");
}

export const toolResultSchema = z.strictObject({
  toolId: z
    .string()
    .min(1)
    .max(200)
    .regex(/^[^\0]*$/, "must not hold a NUL character"),
  output: z
    .unknown()
    .refine((output) => output !== undefined, "is missing. Give text, or any JSON value.")
    .refine(
      (output) => outputAsText(output).length <= MAX_TOOL_OUTPUT_LENGTH,
      `is over the limit of ${MAX_TOOL_OUTPUT_LENGTH} characters. Send a part, and let the model ask for more.`,
    )
    .describe("Text, or any other JSON value, which the model is given as JSON."),
  isError: z.boolean().optional(),
});
export type ToolResult = z.infer<typeof toolResultSchema>;
