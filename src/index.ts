export { loadSkills, type Skill } from "./extensions/skills/index.js";
export type { Policy } from "./policy/index.js";
export { LongreinError } from "./protocol/errors.js";
export type * from "./protocol/index.js";
export { createRuntime, type Runtime } from "./runtime/runtime.js";
export type { RuntimeOptions } from "./runtime/settings/index.js";
export { loadPolicy } from "./runtime/tools/index.js";
export { type ToolContext, toolContext } from "./runtime/tools/tool-context.js";
export { createServer, type Server, type ServerOptions } from "./server/create-server.js";
