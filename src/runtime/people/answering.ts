import { type Answerer, isApprover, type Reserved } from "../../protocol/approvers.js";
import type { ThreadRow } from "../../store/threads.js";
import { type Actor, hasScopeAt } from "../actor.js";

export function answererOf({ name, tenant, person }: Actor): Answerer {
  return { name, tenant, groups: person?.groups };
}

/**
 * The one answer to "may this actor answer this approval?", whoever owns its thread. `approval` is an `Approval`, an
 * `approval.requested` payload or a wait's `shown`. It does not say whether the approval is still pending.
 */
export function mayAnswer(actor: Actor, approval: Reserved, thread: ThreadRow): boolean {
  const isOwnTenant = actor.tenant === undefined || actor.tenant === thread.tenant;
  return isOwnTenant && hasScopeAt(actor, "approve", thread) && isApprover(approval, answererOf(actor));
}
