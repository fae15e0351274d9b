// What a plan takes from the plugins of its agent. Their commands and subagents join the workspace's, in `setup.ts`.

import type { Plugin } from "../../workspaces/setup/plugins/plugin.js";
import { serversOfPlugin } from "../plugins/plugins.js";
import type { Agent, Settings } from "../settings/types.js";
import { noticesOf } from "./contributions.js";
import type { Contribution } from "./hooks.js";
import type { Plan, PlannedThread } from "./types.js";

/** An agent that a tenant has made gets none: it may have no server of the operator's that is a program or at an address. */
export function withPluginServers(
  settings: Settings,
  agent: Agent,
  plugins: readonly Plugin[],
  { tenant }: PlannedThread,
): Agent {
  if (tenant && agent.version !== undefined) return agent;
  const servers = plugins.flatMap((plugin) => Object.entries(serversOfPlugin(settings, plugin)));
  return { ...agent, mcpServers: { ...Object.fromEntries(servers), ...agent.mcpServers } };
}

export function hooksOf(plugins: readonly Plugin[]): Plan["pluginHooks"] {
  return plugins.flatMap((plugin) =>
    plugin.hooks().map((hook) => ({ ...hook, plugin: plugin.name, folder: plugin.folder })),
  );
}

/** For when their hooks and servers have been read. A thread is told once of any that it goes without. */
export function contributionOf(plugins: readonly Plugin[], isFirst: boolean): Contribution {
  const notices = plugins.flatMap(({ name, files }) => {
    const [first, ...others] = files.items.filter(({ status }) => status === "skipped");
    if (!first || !isFirst) return [];
    const more = others.length > 0 ? ` \`longrein doctor\` lists ${others.length} more.` : "";
    return `Skipped ${first.file}:${first.line} of the plugin ${name}. ${first.detail}${more}`;
  });
  return { ...noticesOf(notices), readableFolders: plugins.map(({ folder }) => folder) };
}
