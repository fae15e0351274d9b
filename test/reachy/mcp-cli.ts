// The `mcp` commands alone, so that these tests need no build.
import { Command } from "commander";
import { registerMcp } from "../../src/cli/commands/mcp.js";

const program = new Command();
registerMcp(program);
await program.parseAsync();
