import type { Extension } from "../extension.js";
import { readAutomations } from "./settings.js";

export const automations: Extension = {
  settings(reader) {
    const automations = readAutomations(reader);
    return { automations, secrets: [...automations.values()].flatMap(({ secret }) => secret ?? []) };
  },
  open: async (context) => (await import("./api.js")).openAutomations(context),
  serve: async () => (await import("./routes.js")).serveAutomations(),
  commands: new URL("./commands.js", import.meta.url),
};
