import type { Extension } from "../extension.js";

/** Anthropic's Managed Agents API, under `/v1`. */
export const managed: Extension = {
  open: async (context) => (await import("./open.js")).openManaged(context),
  serve: () => import("./routes/index.js"),
};
