import { createContext, use } from "react";
import type { Thread } from "../../../src/client/index.js";
import { isApprover, type Reserved } from "../../../src/protocol/approvers.js";
import type { Scope } from "../../../src/protocol/overview.js";
import { useInfo } from "./queries.js";

/** The thread whose screen this is. A signed-in person may be allowed less there than elsewhere. */
export const ShownThread = createContext<Thread | undefined>(undefined);

function includes(scopes: readonly Scope[], scope: Scope): boolean {
  return scope === "read" || scopes.includes(scope) || scopes.includes("admin");
}

/**
 * Whether the caller has a scope, and with `everywhere`, has it for every agent and workspace. Ask before offering a
 * control; the server still decides.
 */
export function useMay(scope: Scope, { everywhere = false } = {}): boolean {
  const caller = useInfo().data?.caller;
  const inThread = use(ShownThread)?.scopes;
  if (!caller || (everywhere && caller.limitedTo)) return false;
  return includes((everywhere ? undefined : inThread) ?? caller.scopes, scope);
}

/** A listed approval says so itself. One from a run's events does not, and is shown within its thread's screen. */
export function useMayAnswer(approval: Reserved & { mayAnswer?: boolean }): boolean {
  const caller = useInfo().data?.caller;
  const hasScope = useMay("approve");
  const thread = use(ShownThread);
  if (!caller) return false;
  // Another's hidden thread is shown only to those who have the scope there, and for nothing but to answer.
  const isLent = caller.person !== undefined && thread?.shared === false && thread.ownerId !== caller.person.personId;
  return (
    approval.mayAnswer ??
    ((hasScope || isLent) &&
      isApprover(approval, { ...caller, groups: caller.person?.groups, login: caller.person?.login }))
  );
}

/** Whether the caller runs the server: an admin with no limits, who is no tenant's. */
export function useIsOperator(): boolean {
  const tenant = useInfo().data?.caller.tenant;
  return useMay("admin", { everywhere: true }) && tenant === undefined;
}
