import { messageOf } from "../../protocol/errors.js";
import { DocumentFault } from "../../util/front-matter.js";
import { isFolder } from "../../util/paths.js";
import { Plugin } from "../../workspaces/setup/plugins/plugin.js";
import { type Actor, mayUseAgent } from "../actor.js";
import { readMcpServers } from "../settings/mcp-servers.js";
import { sourceInMemory } from "../settings/source.js";
import type { Agent, PluginSource, Settings } from "../settings/types.js";
import { fetchPlugin } from "./fetch.js";

/** Those that any of the agents has. */
export function pluginsOf({ plugins }: Settings, ...agents: readonly Agent[]): PluginSource[] {
  return [...plugins.values()].filter(({ name }) => agents.some((agent) => agent.plugins?.includes(name) ?? true));
}

/** Rejects if one is missing: a run must not go on without a hook that guards it. */
export function openPlugins(settings: Settings, sources: readonly PluginSource[]): Promise<Plugin[]> {
  return Promise.all(
    sources.map((source) => fetchPlugin(settings, source).then(() => new Plugin(source.name, source.folder))),
  );
}

/** Those that are to be had, for a list that is only shown. */
export async function availablePlugins(settings: Settings, sources: readonly PluginSource[]): Promise<Plugin[]> {
  const opened = await Promise.all(sources.map((source) => openPlugins(settings, [source]).catch(() => [])));
  return opened.flat();
}

/** Those that have been fetched, for a caller that cannot wait. */
export function pluginsOnDisk(settings: Settings, agents: readonly Agent[]): Plugin[] {
  return pluginsOf(settings, ...agents).flatMap(({ name, folder }) =>
    isFolder(folder) ? new Plugin(name, folder) : [],
  );
}

/** The settings' agents whose plugins the actor may know of. */
export function agentsOpenTo({ agents }: Settings, actor: Actor): Agent[] {
  return [...agents.values()].filter(({ name }) => mayUseAgent(actor, name));
}

/** Read like the settings' own, and named as Claude Code names them. */
export function serversOfPlugin({ env }: Settings, plugin: Plugin): Agent["mcpServers"] {
  const { files, folder } = plugin;
  const source = { ...sourceInMemory({}, folder), isFile: true };
  const variables = { CLAUDE_PLUGIN_ROOT: folder };
  const servers = plugin.servers().flatMap(([own, { path, value, line }]) => {
    const name = `plugin_${plugin.name}_${own.replace(/[^\w-]/g, "_")}`;
    const read = (): Agent["mcpServers"] => {
      try {
        return readMcpServers({ [name]: value }, source, [], { ...env, ...variables }, []);
      } catch (error) {
        throw new DocumentFault(line, messageOf(error));
      }
    };
    const server = files.attempt("mcp_server", path, read)?.[name];
    if (!server || server === "builtin") return [];
    files.note("mcp_server", path, "used", `${own}, whose tools are mcp__${name}__TOOL.`, line);
    return [[name, "command" in server ? { ...server, env: { ...variables, ...server.env } } : server] as const];
  });
  return Object.fromEntries(servers);
}
