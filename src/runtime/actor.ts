import { LongreinError } from "../protocol/errors.js";
import type { Scope } from "../protocol/overview.js";
import type { Visibility } from "../store/visibility.js";
import { isInside } from "../util/paths.js";

/** Whoever is calling. Doors find out who it is; the runtime decides what they may do. */
export interface Actor extends Visibility {
  name: string;
  scopes: readonly Scope[];
  /** That of its token. It makes no token that lasts longer. */
  expiresAt?: string;
  /** Aborts when the actor's token is revoked or expires, which ends its streams. */
  revoked?: AbortSignal;
}

export { fullName } from "../store/tokens.js";

export const ADMIN: Actor = { name: "admin", scopes: ["admin"] };

/** `admin` includes every scope, and every scope includes `read`: nobody runs or approves what they cannot see. */
export function requireScope(actor: Actor, scope: Scope): void {
  if (scope === "read" ? actor.scopes.length > 0 : actor.scopes.includes(scope) || actor.scopes.includes("admin"))
    return;
  throw new LongreinError("forbidden", "scope_missing", `The token "${actor.name}" lacks the ${scope} scope.`);
}

export function mayUseAgent(actor: Actor, agent: string): boolean {
  return actor.agents?.includes(agent) ?? true;
}

export function mayUseWorkspace(actor: Actor, workspace: string): boolean {
  return actor.workspaces?.some((folder) => isInside(folder, workspace)) ?? true;
}

export function requireAgent(actor: Actor, agent: string): void {
  if (mayUseAgent(actor, agent)) return;
  throw new LongreinError("forbidden", "agent_not_allowed", `The token "${actor.name}" may not use agent "${agent}".`);
}

export function requireWorkspace(actor: Actor, workspace: string): void {
  if (mayUseWorkspace(actor, workspace)) return;
  throw new LongreinError("forbidden", "workspace_not_allowed", `The token "${actor.name}" may not use that folder.`);
}

/** For what concerns the whole server. */
export function requireUnlimited(actor: Actor): void {
  if (actor.tenant === undefined) return requireWholeTenant(actor);
  const message = `The token "${actor.name}" is a tenant's, and this is for the server's operator.`;
  throw new LongreinError("forbidden", "operator_only", message);
}

/** For what concerns every agent and workspace of the actor's tenant, or of the operator. */
export function requireWholeTenant(actor: Actor): void {
  if (!actor.agents && !actor.workspaces) return;
  const message = `The token "${actor.name}" is limited to some agents or workspaces, and this concerns them all.`;
  throw new LongreinError("forbidden", "token_limited", message);
}
