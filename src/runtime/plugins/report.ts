import { messageOf } from "../../protocol/errors.js";
import type { SetupItem } from "../../protocol/setup.js";
import type { Agent, PluginSource, Settings } from "../settings/types.js";
import { openPlugins, pluginsOf, serversOfPlugin } from "./plugins.js";

async function itemsOf(settings: Settings, source: PluginSource, agents: readonly Agent[]): Promise<SetupItem[]> {
  const whole = { kind: "plugin", file: "." } as const;
  const opened = await openPlugins(settings, [source]).catch(messageOf);
  if (typeof opened === "string") return [{ ...whole, status: "skipped", detail: `${opened} Its agents' runs fail.` }];
  const users = agents.filter((agent) => pluginsOf(settings, agent).includes(source)).map(({ name }) => name);
  const origin = source.git ? `At commit ${source.git.commit.slice(0, 12)}` : "From a folder";
  const items: SetupItem[] = [{ ...whole, status: "used", detail: `${origin}, for ${users.join(", ")}.` }];
  for (const plugin of opened) {
    plugin.commands();
    plugin.subagents();
    for (const ofExtension of settings.surveys) await ofExtension(settings, plugin);
    plugin.hooks();
    serversOfPlugin(settings, plugin);
    plugin.noteTheRest();
    items.push(...plugin.files.items);
  }
  return items;
}

/** What the plugins of these agents bring, and why any part is not in use. */
export async function reportOnPlugins(settings: Settings, agents: readonly Agent[]): Promise<SetupItem[]> {
  const reports = pluginsOf(settings, ...agents).map(async (source) =>
    (await itemsOf(settings, source, agents)).map((item) => ({ ...item, plugin: source.name })),
  );
  return (await Promise.all(reports)).flat();
}
