import type { Approval } from "../../protocol/approvals.js";
import { type Answerer, isApprover, type Reserved } from "../../protocol/approvers.js";
import type { ThreadPlace } from "../../store/threads.js";
import { toApproval, type WaitAt } from "../../store/waits.js";
import { type Actor, hasScopeAt } from "../actor.js";

export function answererOf({ name, tenant, person }: Actor): Answerer {
  return { name, tenant, groups: person?.groups, login: person?.login };
}

/**
 * The one answer to "may this actor answer this approval?", whoever owns its thread. `approval` is an `Approval`, an
 * `approval.requested` payload or a wait's `shown`. It does not say whether the approval is still pending.
 */
export function mayAnswer(actor: Actor, approval: Reserved, thread: ThreadPlace): boolean {
  const isOwnTenant = actor.tenant === undefined || actor.tenant === thread.tenant;
  return isOwnTenant && hasScopeAt(actor, "approve", thread) && isApprover(approval, answererOf(actor));
}

/** The approval as this actor is shown it. */
export function approvalFor(actor: Actor, { wait, thread }: WaitAt): Approval {
  const isPlain = !actor.person && !wait.shown.approvers;
  return { ...toApproval(wait), ...(!isPlain && { mayAnswer: mayAnswer(actor, wait.shown, thread) }) };
}
