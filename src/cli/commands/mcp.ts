import type { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import type { Command } from "commander";
import { EXIT } from "../exit.js";
import { watchInterrupts } from "../interrupts.js";

export function registerMcp(program: Command): void {
  const mcp = program.command("mcp").description("Serve Longrein's tools to any MCP client, over stdio");

  mcp
    .command("healthcare")
    .description("Validate FHIR R4, HL7 v2 and NHS numbers")
    .action(async () => {
      const { createHealthcareServer } = await import("../../healthcare/index.js");
      await serveOverStdio(createHealthcareServer());
    });

  mcp
    .command("reachy")
    .description("Drive a Reachy Mini robot")
    .argument("[daemon-url]", "the robot's daemon (default: REACHY_DAEMON_URL, or http://localhost:8000)")
    .action(async (daemonUrl: string | undefined) => {
      const { createReachyServer } = await import("../../reachy/server.js");
      const { server, stop } = createReachyServer(daemonUrl, process.env);
      await serveOverStdio(server, stop);
    });
}

/**
 * Serves until the client goes away or a signal arrives. With `stop`, work under way is then cancelled, and `stop`
 * is awaited. Without it, requests that were already read still get their answers, as a pipe needs.
 */
async function serveOverStdio(server: McpServer, stop?: () => Promise<void>): Promise<void> {
  const { StdioServerTransport } = await import("@modelcontextprotocol/sdk/server/stdio.js");
  const { signal, release } = watchInterrupts();
  const ended = new Promise<void>((resolve) => {
    signal.addEventListener("abort", () => resolve());
    process.stdin.once("end", resolve).once("close", resolve);
    process.once("SIGHUP", () => resolve());
  });
  process.once("SIGINT", () => {
    process.exitCode = EXIT.interrupted;
  });
  await server.connect(new StdioServerTransport());
  await ended;
  process.stdin.destroy();
  await stop?.();
  release();
}
