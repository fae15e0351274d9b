export { Checkpoints } from "./checkpoints.js";
export type { OpenedFile } from "./files.js";
export { readInstructions, untrustedSettings } from "./instructions.js";
export { resolveWorkspace } from "./paths.js";
export { Workspaces } from "./workspaces.js";
export { type ImportOptions, MAX_ZIP_BYTES } from "./zip.js";
