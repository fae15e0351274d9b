import type { Extension } from "../extension.js";
import { readTraces } from "./settings.js";

export const traces: Extension = {
  settings: (reader) => ({ traces: readTraces(reader) }),
  async open(context) {
    const { traces } = context.settings;
    return traces ? (await import("./open.js")).openTraces(context, traces) : {};
  },
};
