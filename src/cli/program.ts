import { Command } from "commander";
import type { CommandsModule } from "../extensions/extension.js";
import { EXTENSIONS } from "../extensions/index.js";
import { VERSION } from "../runtime/version.js";
import { registerAcp } from "./commands/acp.js";
import { registerApprovals } from "./commands/approvals.js";
import { registerAudit } from "./commands/audit.js";
import { registerBranch } from "./commands/branch.js";
import { registerChat } from "./commands/chat.js";
import { registerDb } from "./commands/db.js";
import { registerDefinitions } from "./commands/definitions.js";
import { registerDoctor } from "./commands/doctor.js";
import { registerFlow } from "./commands/flow.js";
import { registerPeople } from "./commands/people.js";
import { registerPolicyCheck } from "./commands/policy-check.js";
import { registerPolicyReplay } from "./commands/policy-replay.js";
import { registerPorts } from "./commands/ports.js";
import { registerRun } from "./commands/run.js";
import { registerServe } from "./commands/serve.js";
import { registerTenants } from "./commands/tenant.js";
import { registerToken } from "./commands/token.js";
import { registerUndo } from "./commands/undo.js";
import { registerVault } from "./commands/vault.js";
import { registerWorker } from "./commands/worker.js";

/** Every command, with those of the extensions. */
export async function makeProgram(): Promise<Command> {
  const program = new Command("longrein")
    .description("Run agents whose work survives a crash, passes one policy, and can be undone.")
    .version(VERSION)
    .showHelpAfterError("Add --help to see the usage.")
    .exitOverride();

  registerServe(program);
  registerRun(program);
  registerChat(program);
  registerAcp(program);
  registerApprovals(program);
  registerUndo(program);
  registerBranch(program);
  registerPorts(program);
  const policy = program.command("policy").description("explain verdicts, and try a new policy on past calls");
  registerPolicyCheck(policy);
  registerPolicyReplay(policy);
  registerAudit(program);
  const mcp = program.command("mcp").description("Serve Longrein's tools to any MCP client, over stdio");
  registerFlow(program);
  const added: Promise<CommandsModule>[] = EXTENSIONS.flatMap(({ commands }) =>
    commands ? import(commands.href) : [],
  );
  for (const { registerCommands } of await Promise.all(added)) registerCommands(program, mcp);
  registerDefinitions(program);
  registerVault(program);
  registerToken(program);
  registerPeople(program);
  registerTenants(program);
  registerWorker(program);
  registerDb(program);
  registerDoctor(program);

  return program;
}
