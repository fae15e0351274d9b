import { rememberScope } from "../../policy/index.js";
import type { ApprovalsApi } from "../../protocol/api.js";
import {
  type Approval,
  type ApprovalAnswer,
  approvalAnswerSchema,
  approvalQuerySchema,
} from "../../protocol/approvals.js";
import { describeApprovers, excludesStarter, isApprover } from "../../protocol/approvers.js";
import { LongreinError } from "../../protocol/errors.js";
import type { Scope } from "../../protocol/overview.js";
import { parseRequest } from "../../protocol/parse.js";
import { now } from "../../store/schema.js";
import type { ThreadRow } from "../../store/threads.js";
import { findWait, listApprovals, type Settlement, type Wait, type WaitAt } from "../../store/waits.js";
import { type Actor, requireOperator, requireScope } from "../actor.js";
import type { Context } from "../context.js";
import { answererOf, approvalFor, mayAnswer } from "../people/answering.js";
import { awaitingInHidden, readableThread, withinLimits } from "../people/sight.js";
import { agentOf } from "../plan/agents.js";
import { folderOf } from "../plan/folder.js";
import { judge, policyContextOf } from "../plan/judge.js";
import { redacted } from "../redact.js";
import { contextOf } from "../tenants/root.js";
import { waitKindOf } from "../waits/kinds.js";
import { expire, settle } from "../waits/settle.js";
import { notFound } from "./access.js";

/** Judges an edited input at once, so that the person hears of a refusal and can still answer. The gate judges it again. */
function scopeOfEdit(
  shared: Context,
  actor: Actor,
  thread: ThreadRow,
  { shown, cwd }: Wait,
  input: unknown,
): string | undefined {
  const context = contextOf(shared, thread.tenant);
  const agent = agentOf(context.settings, thread);
  const place = { ...policyContextOf(context, agent, folderOf(thread)), cwd };
  const call = { tool: shown.toolName, input };
  const { tier, reason, rule, approvers } = judge(context.settings, agent, call, place);
  const refusal = (why: string): Error =>
    new LongreinError("invalid", "edit_refused", `${why} The approval is still pending.`, { details: { rule } });
  if (tier === "forbidden") throw refusal(`The policy forbids the edited input: ${reason}`);
  if (excludesStarter(shown.approvers) || excludesStarter(approvers))
    throw refusal("This takes two people, and nobody else would see your edit. Deny it, and say what should change.");
  if (!isApprover({ approvers }, answererOf(actor)))
    throw refusal(`The edited input is not yours to approve. ${describeApprovers({ approvers })}`);
  return approvers ? undefined : rememberScope(call, place)?.key;
}

/** The credential goes only to the remote that was shown, and only once. */
function checkLoan(actor: Actor, { shown }: Wait, { input, remember }: ApprovalAnswer): void {
  requireScope(actor, "admin");
  requireOperator(actor);
  const refuse = (why: string): never => {
    throw new LongreinError("invalid", "git_credential_refused", `${why} The approval is still pending.`);
  };
  if (!shown.gitCredentialFor) refuse("This is not a push that lacks a credential, so approve it without one.");
  if (input || remember)
    refuse("The git credential is for this one push as it is shown, so neither edit nor remember it.");
}

function settlementOf(
  context: Context,
  thread: ThreadRow,
  approval: Wait,
  answer: ApprovalAnswer,
  actor: Actor,
): Settlement {
  const { decision, input, answers, reason, remember, useGitCredential } = answer;
  const by = actor.name;
  if (decision === "deny") return { status: "denied", by, answer: { reason } };
  waitKindOf(approval.shown.toolName).check(approval, answer);
  if (useGitCredential) checkLoan(actor, approval, answer);
  const scopeKey = input ? scopeOfEdit(context, actor, thread, approval, input) : approval.scopeKey;
  return {
    status: "approved",
    by,
    answer: { input, answers, reason, useGitCredential, answerer: answererOf(actor) },
    rememberedKey: remember ? scopeKey : undefined,
  };
}

function notAnApprover({ name }: Actor, { shown }: Wait): LongreinError {
  const who = describeApprovers(shown) ?? "It takes the approve scope for this thread's agent and workspace.";
  return new LongreinError("forbidden", "not_an_approver", `This approval is not for ${name} to answer. ${who}`);
}

export function approvalsApi(context: Context, actor: Actor): ApprovalsApi {
  const { store } = context;
  const shown = (found: WaitAt): Approval => redacted(context, approvalFor(actor, found));
  const find = async (scope: Scope, id: string): Promise<{ wait: Wait; thread: ThreadRow }> => {
    requireScope(actor, scope);
    const wait = await findWait(store.db, id);
    const thread = wait && !wait.handedOver && (await withinLimits(context, actor, wait.threadId));
    if (!wait || !thread) throw notFound("approval", id);
    // Whoever comes too late to answer in a hidden thread is told just that, and whoever answered can see that they did.
    const isTheirs = (scope === "approve" || wait.resolvedBy === actor.name) && mayAnswer(actor, wait.shown, thread);
    if (!actor.person || isTheirs || (await readableThread(context, actor, thread.id))) return { wait, thread };
    throw notFound("approval", id);
  };
  return {
    async list(input = {}) {
      requireScope(actor, "read");
      const query = parseRequest(approvalQuerySchema, input);
      const awaiting = await awaitingInHidden(context, actor, query.threadId);
      const { items, nextCursor } = await listApprovals(store.db, query, actor, awaiting);
      return { items: items.map(shown), nextCursor };
    },
    get: async (approvalId) => shown(await find("read", approvalId)),
    async answer(approvalId, input) {
      const { wait: approval, thread } = await find("approve", approvalId);
      if (!mayAnswer(actor, approval.shown, thread)) throw notAnApprover(actor, approval);
      const answer = parseRequest(approvalAnswerSchema, input);
      if (approval.status === "pending" && approval.shown.expiresAt <= now()) await expire(context, approval);
      else if (approval.status === "pending") {
        const settled = await settle(store, approval, settlementOf(context, thread, approval, answer, actor));
        context.dispatcher.wake(thread.id);
        if (settled) return shown({ wait: settled, thread });
      }
      const { status } = (await find("approve", approvalId)).wait;
      throw new LongreinError("conflict", "approval_settled", `This approval is already ${status}.`, {
        details: { approvalStatus: status },
      });
    },
  };
}
