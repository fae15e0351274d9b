export const NETWORK_TOOL = "SandboxNetworkAccess";
export const WRITE_TOOL = "CredentialedWrite";
export const SETTINGS_TOOL = "SettingsChange";

/** Not the model's tools: what a thread's box asks the gate on behalf of a command. Every run has them; none can be edited. */
export const BOX_TOOLS: ReadonlySet<string> = new Set([NETWORK_TOOL, WRITE_TOOL, SETTINGS_TOOL]);
