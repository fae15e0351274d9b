import { fileURLToPath } from "node:url";
import { CLIENT_TOOL } from "./model.js";

const MCP_SERVER = fileURLToPath(new URL("stubborn-mcp.mjs", import.meta.url));

export const isMcpServer = (command: string): boolean => command === `${process.execPath} ${MCP_SERVER}`;

export const SECRETS = { REMOTE_TOKEN: "remote-token-0123456789", HOOK_SECRET: "hook-secret-0123456789abcdef" };

export const POLICY = {
  extends: "trusting",
  rules: [
    { pattern: "Bash", command: "bash act.sh ask *", tier: "confirm" },
    { pattern: "Bash", command: "git push *", tier: "confirm" },
    { pattern: "CredentialedWrite", tier: "confirm" },
  ],
};

/** `marks` is the folder in which commands leave their markers, out of a rewind's reach. */
export function settingsFor(marks: string, remoteUrl: string, lanes: number): object {
  return {
    engines: { spare: lanes, max: 4 * lanes, idleSeconds: 5, parkAfterSeconds: 0.6 },
    sandbox: { mode: "required" },
    environments: {
      default: {
        env: { MARKS: marks, NODE: process.execPath },
        mounts: [{ path: marks, writable: true }],
        credentials: [{ url: remoteUrl, tokenEnv: "REMOTE_TOKEN" }],
      },
    },
    agents: {
      default: {
        tools: ["Bash", "Agent"],
        clientTools: [{ name: CLIENT_TOOL, description: "Looks a marker up.", inputSchema: { type: "object" } }],
        policy: "./policy.yaml",
        mcpServers: { stubborn: { command: process.execPath, args: [MCP_SERVER] } },
      },
    },
  };
}
