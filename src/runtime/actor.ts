import { LongreinError } from "../protocol/errors.js";
import type { Scope } from "../protocol/overview.js";
import type { ActingPerson, Grant, Visibility } from "../store/visibility.js";
import { isInside } from "../util/paths.js";

export type { ActingPerson, Grant };

/** Whoever is calling. Doors find out who it is; the runtime decides what they may do. */
export interface Actor extends Visibility {
  name: string;
  /** For a person, these and the limits are all that any of their `grants` has. */
  scopes: readonly Scope[];
  /** For an automation: its maker, if it has one, and then who set it off. They count among the starters of its runs. */
  actsFor?: readonly string[];
  /** The browser's session that the call came with. */
  sessionId?: string;
  /** The W3C trace context that the call came with. Runs that it starts continue that trace. */
  traceparent?: string;
  /** That of its token. It makes no token that lasts longer. */
  expiresAt?: string;
  /** Aborts when the actor's token or session ends, which ends its streams. */
  revoked?: AbortSignal;
}

export { fullName } from "../store/tokens.js";

export const ADMIN: Actor = { name: "admin", scopes: ["admin"] };

/** `admin` includes every scope, and every scope includes `read`: nobody runs or approves what they cannot see. */
export function hasScope({ scopes }: Pick<Actor, "scopes">, scope: Scope): boolean {
  return scope === "read" ? scopes.length > 0 : scopes.includes(scope) || scopes.includes("admin");
}

/** To begin a sentence with. */
export function subjectOf({ name, person }: Actor): string {
  return person ? name : `The token "${name}"`;
}

export function requireScope(actor: Actor, scope: Scope): void {
  if (hasScope(actor, scope)) return;
  throw new LongreinError("forbidden", "scope_missing", `${subjectOf(actor)} lacks the ${scope} scope.`);
}

/** Where something is done. With no `workspace`, it concerns them all. */
interface Place {
  agent: string;
  workspace?: string;
}

export function hasScopeAt(actor: Actor, scope: Scope, { agent, workspace }: Place): boolean {
  const covers = (grant: Grant): boolean =>
    mayUseAgent(grant, agent) && (workspace === undefined ? !grant.workspaces : mayUseWorkspace(grant, workspace));
  return (actor.grants ?? [actor]).some((grant) => hasScope(grant, scope) && covers(grant));
}

/** For whatever starts work. A person may have the scope, the agent and the workspace, and yet not all from one group. */
export function requireScopeAt(actor: Actor, scope: Scope, place: Place): void {
  requireScope(actor, scope);
  requireAgent(actor, place.agent);
  if (place.workspace !== undefined) requireWorkspace(actor, place.workspace);
  if (hasScopeAt(actor, scope, place)) return;
  const message = `${subjectOf(actor)} lacks the ${scope} scope for agent "${place.agent}" in this workspace.`;
  throw new LongreinError("forbidden", "scope_missing", message);
}

export function isUnlimitedAdmin(actor: Actor): boolean {
  return hasScope(actor, "admin") && actor.tenant === undefined && !actor.agents && !actor.workspaces;
}

export function mayUseAgent(actor: Visibility, agent: string): boolean {
  return actor.agents?.includes(agent) ?? true;
}

export function mayUseWorkspace(actor: Visibility, workspace: string): boolean {
  return actor.workspaces?.some((folder) => isInside(folder, workspace)) ?? true;
}

export function requireAgent(actor: Actor, agent: string): void {
  if (mayUseAgent(actor, agent)) return;
  throw new LongreinError("forbidden", "agent_not_allowed", `${subjectOf(actor)} may not use agent "${agent}".`);
}

export function requireWorkspace(actor: Actor, workspace: string): void {
  if (mayUseWorkspace(actor, workspace)) return;
  throw new LongreinError("forbidden", "workspace_not_allowed", `${subjectOf(actor)} may not use that folder.`);
}

/** For what concerns the whole server. */
export function requireUnlimited(actor: Actor): void {
  requireOperator(actor);
  requireWholeTenant(actor);
}

/** For what uses the server's own credentials, programs or folders. */
export function requireOperator(actor: Actor): void {
  if (actor.tenant === undefined) return;
  const message = `The token "${actor.name}" is a tenant's, and this is for the server's operator.`;
  throw new LongreinError("forbidden", "operator_only", message);
}

/** For what concerns every agent and workspace of the actor's tenant, or of the operator. */
export function requireWholeTenant(actor: Actor): void {
  if (!actor.agents && !actor.workspaces) return;
  const message = `${subjectOf(actor)} is limited to some agents or workspaces, and this concerns them all.`;
  throw new LongreinError("forbidden", "token_limited", message);
}
