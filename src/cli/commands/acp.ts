import { type Command, Option } from "commander";
import type { AcpOptions } from "../acp/server.js";
import { serverUrl } from "../server-option.js";

export function registerAcp(program: Command): void {
  program
    .command("acp")
    .description("be an editor's agent: speak the Agent Client Protocol on stdio, for a running server")
    .option("--agent <name>", "the agent of new sessions")
    .addOption(
      new Option("--server <url>", "the server to join, with LONGREIN_TOKEN (default: this home's)")
        .argParser(serverUrl)
        .env("LONGREIN_URL"),
    )
    .option("--cwd <dir>", "the server's folder for the project, if it is not where the editor has it")
    .option("--config <file>", "the settings file")
    .action(async (options: AcpOptions) => (await import("../acp/agent.js")).serveEditor(options));
}
