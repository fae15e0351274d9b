import { z } from "zod";
import type { Page } from "./paging.js";

const setupItemSchema = z.object({
  kind: z.enum([
    "instructions",
    "rule",
    "command",
    "subagent",
    "permissions",
    "settings",
    "skill",
    "plugin",
    "hook",
    "mcp_server",
  ]),
  plugin: z.string().optional().describe("The plugin that it belongs to, if it is not the workspace's own."),
  file: z.string().describe("Relative to the workspace, or to the plugin."),
  line: z.number().int().optional(),
  status: z
    .enum(["used", "on_demand", "skipped"])
    .describe(
      "`on_demand` waits until its files are touched, or a skill is loaded. `skipped` is about the file, or the part at `line`.",
    ),
  detail: z.string(),
});
export type SetupItem = z.infer<typeof setupItemSchema>;

export const workspaceSetupSchema = z.object({
  trusted: z.boolean().describe("Whether its own settings, hooks and MCP servers count."),
  items: z.array(setupItemSchema),
});
export type WorkspaceSetup = z.infer<typeof workspaceSetupSchema>;

export const commandSchema = z.object({
  name: z.string().describe("A prompt that begins with `/NAME` runs it."),
  description: z.string(),
  argumentHint: z.string().optional(),
  plugin: z.string().optional().describe("The plugin that it comes from. Only agents that have that one know it."),
  file: z.string().describe("Relative to the workspace, or to the plugin."),
});
export type CommandSummary = z.infer<typeof commandSchema>;

export interface CommandsApi {
  /** Those that a prompt in the workspace may begin with, as `/NAME`. */
  list(query: { workingDirectory: string }): Promise<Page<CommandSummary>>;
}
