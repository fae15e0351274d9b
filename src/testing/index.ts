export { type MemoryScript, MemoryTransport } from "./memory-transport.js";
export type { ModelRequest } from "./model-request.js";
export type { Reply } from "./reply.js";
export {
  type Script,
  type ScriptedModel,
  type ScriptedModelOptions,
  startScriptedModel,
} from "./scripted-model.js";
