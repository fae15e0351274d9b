import { type ApprovalAnswer, questionsSchema } from "../../protocol/approvals.js";
import { planIn } from "../../protocol/controls.js";
import { type ApprovalRequest, describeApproval, describeLoan } from "./calls.js";
import type { Keyboard } from "./keyboard.js";
import { note } from "./output.js";
import { askPlan } from "./plan.js";
import { paint, visible } from "./text.js";

type ParsedQuestion = ReturnType<typeof questionsSchema.parse>["questions"][number];

/** Puts an approval or the agent's questions to the person. Once `signal` aborts, the answer means nothing. */
export function askPerson(request: ApprovalRequest, keyboard: Keyboard, signal: AbortSignal): Promise<ApprovalAnswer> {
  const plan = planIn(request);
  if (plan) return askPlan(plan, keyboard, signal);
  const asked = request.toolName === "AskUserQuestion" ? questionsSchema.safeParse(request.input).data : undefined;
  return asked ? askQuestions(asked.questions, keyboard, signal) : askApproval(request, keyboard, signal);
}

async function askApproval(request: ApprovalRequest, keyboard: Keyboard, signal: AbortSignal): Promise<ApprovalAnswer> {
  const { rememberScope, gitCredentialFor } = request;
  note(describeApproval(request, process.stderr));
  const always = rememberScope ? `; a: yes, and for this thread also ${visible(rememberScope)}` : "";
  note(paint("dim", `y: yes; n: no, and any words after it tell the agent why${always}`));
  if (gitCredentialFor) note(`g: yes, and ${describeLoan(gitCredentialFor)}`);
  const prompt = paint("bold", `Approve? [y/N${rememberScope ? "/a" : ""}${gitCredentialFor ? "/g" : ""}] `);
  for (;;) {
    const line = await keyboard.read(prompt, { signal });
    if (gitCredentialFor && /^g$/i.test(line?.trim() ?? "")) return { decision: "approve", useGitCredential: true };
    const answer = parseDecision(line ?? "", rememberScope !== undefined);
    if (answer) return answer;
  }
}

/** Undefined for what is not plainly an answer, such as a message that was typed ahead. */
export function parseDecision(line: string, canRemember: boolean): ApprovalAnswer | undefined {
  const text = line.trim();
  if (/^y(es)?$/i.test(text)) return { decision: "approve" };
  if (canRemember && /^a(lways)?$/i.test(text)) return { decision: "approve", remember: "thread" };
  const denial = /^(?:no?(?:[\s,.:;]+(.*))?)?$/is.exec(text);
  return denial ? { decision: "deny", reason: denial[1] || undefined } : undefined;
}

async function askQuestions(
  questions: ParsedQuestion[],
  keyboard: Keyboard,
  signal: AbortSignal,
): Promise<ApprovalAnswer> {
  const answers = new Map<string, string>();
  for (const { question, options, multiSelect } of questions) {
    note(paint("yellow", visible(question)));
    for (const [index, { label, description }] of options.entries()) {
      note(`    ${index + 1}. ${visible(label)}${description ? paint("dim", `  ${visible(description)}`) : ""}`);
    }
    const prompt = paint("bold", `Answer (${multiSelect ? "numbers" : "a number"}, or your own words): `);
    let line: string | undefined = "";
    while (line === "") line = (await keyboard.read(prompt, { signal }))?.trim();
    if (line === undefined) return { decision: "deny", reason: "The person chose not to answer." };
    const chosen = (multiSelect ? line.split(/[\s,]+/) : [line]).map((word) => options[Number(word) - 1]?.label);
    answers.set(question, chosen.includes(undefined) ? line : chosen.join(", "));
  }
  return { decision: "approve", answers: Object.fromEntries(answers) };
}
