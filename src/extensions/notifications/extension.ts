import type { Extension } from "../extension.js";

declare module "../../runtime/settings/types.js" {
  interface ExtensionSettings {
    /** As `HOST` or `HOST:PORT`. Only these may be private addresses, or be reached without TLS. */
    notifications: { privateHosts: readonly string[] };
  }
}

export const notifications: Extension = {
  settings: ({ sources }) => ({
    notifications: {
      privateHosts: sources.findLast(({ config }) => config.notifications)?.config.notifications?.privateHosts ?? [],
    },
  }),
  open: async (context) => (await import("./open.js")).openNotifications(context),
  serve: () => import("./routes.js"),
  commands: new URL("./commands.js", import.meta.url),
};
