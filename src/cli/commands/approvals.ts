import type { Command } from "commander";
import type { Approval, ApprovalAnswer } from "../../protocol/approvals.js";
import { isRecord } from "../../protocol/errors.js";
import { usageError } from "../exit.js";
import { serverOption, type Whereabouts } from "../server-option.js";
import { describeApproval, describeLoan, summariseCall } from "../terminal/calls.js";
import { note, print, printJson } from "../terminal/output.js";
import { indent, visible } from "../terminal/text.js";

interface CommonOptions extends Whereabouts {
  json?: boolean;
}

interface ApproveOptions extends CommonOptions {
  input?: string;
  answer?: string[];
  remember?: boolean;
  useGitCredential?: boolean;
}

export function registerApprovals(program: Command): void {
  const approvals = program.command("approvals").description("list and answer what waits for a person");
  const add = (name: string, description: string): Command =>
    approvals
      .command(name, { isDefault: name === "list" })
      .description(description)
      .option("--config <file>", "the settings file")
      .addOption(serverOption())
      .option("--json", "write one JSON object per approval");

  add("list", "list the approvals that wait, with all that each would do")
    .option("--all", "include those that are settled")
    .option("--thread <id>", "only those of this thread")
    .action(list);
  add("approve", "let a call run")
    .argument("<id>", "the approval")
    .option("--input <json>", "run it with this input instead; the policy judges it again")
    .option("--answer <text>", "the answer to a question; repeat it for each", (text, all: string[] = []) => [
      ...all,
      text,
    ])
    .option("--remember", "also allow such calls for the rest of the thread")
    .option("--use-git-credential", "let this one push use the operator's git credential helper (admins only)")
    .action((id: string, options: ApproveOptions) => answer(id, options, (approval) => approve(approval, options)));
  add("deny", "refuse a call")
    .argument("<id>", "the approval")
    .option("--reason <text>", "what the agent is told")
    .action((id: string, options: CommonOptions & { reason?: string }) =>
      answer(id, options, async () => ({ decision: "deny", reason: options.reason })),
    );
}

async function list(options: CommonOptions & { all?: boolean; thread?: string }): Promise<void> {
  const [{ withRecordsAt }, { everyItem }] = await Promise.all([
    import("../connect.js"),
    import("../../util/pages.js"),
  ]);
  const query = { status: options.all ? undefined : ("pending" as const), threadId: options.thread };
  await withRecordsAt(options, async ({ api }) => {
    let count = 0;
    for await (const approval of everyItem((page) => api.approvals.list({ ...query, ...page }))) {
      count++;
      if (options.json) printJson(approval);
      else print(describe(approval));
    }
    if (count === 0) note(options.all ? "There are no approvals." : "Nothing is waiting for approval.");
  });
}

function describe(approval: Approval): string {
  const { approvalId, status, toolName, input, threadId, expiresAt, rememberScope, gitCredentialFor } = approval;
  if (status !== "pending") return `${approvalId}  ${status}  ${summariseCall(toolName, input)}`;
  const details = [
    describeApproval(approval, process.stdout),
    ...(rememberScope ? [`--remember would cover ${visible(rememberScope)}`] : []),
    ...(gitCredentialFor ? [`--use-git-credential would ${describeLoan(gitCredentialFor)}`] : []),
  ];
  return `${approvalId}  pending  thread ${threadId}  expires ${expiresAt}\n${indent(details.join("\n"), "  ")}`;
}

async function answer(
  id: string,
  options: CommonOptions,
  decide: (approval: Approval) => Promise<ApprovalAnswer>,
): Promise<void> {
  const { withRecordsAt } = await import("../connect.js");
  await withRecordsAt(options, async ({ api }) => {
    const settled = await api.approvals.answer(id, await decide(await api.approvals.get(id)));
    if (options.json) printJson(settled);
    else print(describe(settled));
  });
}

async function approve(approval: Approval, options: ApproveOptions): Promise<ApprovalAnswer> {
  const { questionsSchema } = await import("../../protocol/approvals.js");
  const asked = approval.toolName === "AskUserQuestion" ? questionsSchema.safeParse(approval.input).data : undefined;
  const questions = asked?.questions.map(({ question }) => question) ?? [];
  const given = options.answer ?? [];
  // With no answer at all, the runtime says whether this question needs one.
  if (given.length > 0 && given.length !== questions.length) {
    if (!asked) throw usageError(`Approval ${approval.approvalId} is not a question. Leave out --answer.`);
    throw usageError(`Give one --answer for each question, in order:\n${indent(questions.join("\n"))}`);
  }
  return {
    decision: "approve",
    input: options.input === undefined ? undefined : parseInput(options.input),
    answers: asked && Object.fromEntries(given.map((text, index) => [questions[index], text])),
    remember: options.remember ? "thread" : undefined,
    useGitCredential: options.useGitCredential,
  };
}

function parseInput(text: string): Record<string, unknown> {
  const fault = usageError(`--input must be a JSON object, such as '{"command": "npm test"}'.`);
  let input: unknown;
  try {
    input = JSON.parse(text);
  } catch {
    throw fault;
  }
  if (!isRecord(input)) throw fault;
  return input;
}
