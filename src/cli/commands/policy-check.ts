import { once } from "node:events";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import { type Command, Option } from "commander";
import type { ToolCall } from "../../policy/index.js";
import { describeApprovers } from "../../protocol/approvers.js";
import { isRecord, LongreinError, messageOf } from "../../protocol/errors.js";
import type { Verdict } from "../../protocol/tiers.js";

interface CheckOptions {
  policy?: string;
  workspace?: string;
  sandbox?: "on" | "off";
  config?: string;
  json?: boolean;
}

type Judge = (call: ToolCall) => Verdict;

const MEANINGS: Record<Verdict["tier"], string> = {
  autonomous: "runs",
  notify: "runs, and is flagged",
  confirm: "waits for a person",
  forbidden: "is refused",
};

export function registerPolicyCheck(policy: Command): void {
  policy
    .command("check")
    .description("Explain the verdict on a shell command, or on lines of {tool, input} from stdin. Runs nothing")
    .argument("[command]", "a shell command, in quotes")
    .option("--policy <name|file>", "a preset or a policy file (default: the default agent's policy)")
    .option("--workspace <dir>", "the workspace (default: the current folder)")
    .addOption(
      new Option("--sandbox <state>", "whether Bash is sandboxed (default: as configured)").choices(["on", "off"]),
    )
    .option("--config <file>", "the configuration file")
    .option("--json", "write one {tier, reason, rule} a line")
    .action(async (command: string | undefined, options: CheckOptions) => {
      if (command === undefined && process.stdin.isTTY) {
        const message = 'Give a command, as in: longrein policy check "git push". Or pipe in lines of {tool, input}.';
        throw new LongreinError("invalid", "missing_command", message);
      }
      const judge = await makeJudge(options);
      const format = options.json ? asJson : asText;
      if (command !== undefined) return write(format(judge({ tool: "Bash", input: { command } })));

      let number = 0;
      for await (const line of createInterface({ input: process.stdin, crlfDelay: Number.POSITIVE_INFINITY })) {
        number++;
        // Trimming also drops a byte-order mark.
        if (line.trim() !== "") await write(format(judgeLine(line.trim(), number, judge)));
      }
    });
}

async function makeJudge(options: CheckOptions): Promise<Judge> {
  const [{ loadPolicy }, { loadSettings }, { agentNamed }, { emptyOwnFolders, policyContextOf }] = await Promise.all([
    import("../../runtime/tools/index.js"),
    import("../../runtime/settings/index.js"),
    import("../../runtime/plan/agents.js"),
    import("../../runtime/plan/judge.js"),
  ]);
  const settings = loadSettings({ config: options.config });
  const agent = agentNamed(settings, "default");
  const policy = options.policy === undefined ? agent.policy : loadPolicy(options.policy);
  const warnings = new Set([...settings.warnings, ...policy.warnings]);
  for (const warning of warnings) process.stderr.write(`${warning}\n`);
  const sandbox = { on: (options.sandbox ?? settings.sandbox.mode) !== "off" };
  const workspace = resolve(options.workspace ?? ".");
  const context = {
    ...policyContextOf({ settings, sandbox }, agent, workspace),
    own: sandbox.on && process.platform === "linux" ? emptyOwnFolders(settings, agent, workspace) : undefined,
    readableFolders: settings.shownFolders,
  };
  return (call) => policy.judge(call, context);
}

function judgeLine(line: string, number: number, judge: Judge): Verdict {
  const refuse = (fault: string): Verdict => ({
    tier: "forbidden",
    reason: `Line ${number} ${fault}. Each line must look like {"tool": "Bash", "input": {"command": "ls"}}.`,
    rule: "invalid-call",
  });
  let call: unknown;
  try {
    call = JSON.parse(line);
  } catch (error) {
    return refuse(`is not JSON (${messageOf(error)})`);
  }
  if (!isRecord(call) || typeof call.tool !== "string" || call.tool === "") return refuse("names no tool");
  return judge({ tool: call.tool, input: call.input });
}

function asJson({ tier, reason, rule, approvers }: Verdict): string {
  return JSON.stringify({ tier, reason, rule, approvers });
}

function asText({ tier, reason, rule, approvers }: Verdict): string {
  const who = describeApprovers({ approvers });
  return `${tier}: ${MEANINGS[tier]}\n  why:  ${reason}\n  rule: ${rule}${who ? `\n  who:  ${who}` : ""}`;
}

async function write(text: string): Promise<void> {
  if (!process.stdout.write(`${text}\n`)) await once(process.stdout, "drain");
}
