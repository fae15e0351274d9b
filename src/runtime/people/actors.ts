import { findPerson, type StoredPerson } from "../../store/people.js";
import type { Actor, Grant } from "../actor.js";
import type { Context } from "../context.js";
import type { Settings } from "../settings/types.js";

/** Undefined, which allows all, as soon as one grant has no such limit. */
function widest(limits: readonly (readonly string[] | undefined)[]): string[] | undefined {
  return limits.includes(undefined) ? undefined : [...new Set(limits.flatMap((each) => each ?? []))];
}

export function grantsOf({ oidc }: Pick<Settings, "oidc">, groups: readonly string[]): Grant[] {
  return groups.flatMap((group) => oidc?.groups.get(group) ?? []);
}

function rightsOf(grants: readonly Grant[]): Pick<Actor, keyof Grant | "grants"> {
  return {
    scopes: [...new Set(grants.flatMap(({ scopes }) => scopes))],
    agents: widest(grants.map(({ agents }) => agents)),
    workspaces: widest(grants.map(({ workspaces }) => workspaces)),
    grants,
  };
}

/** For what comes from every workspace: a person with only those of their groups that have them all, if any has. */
export function acrossWorkspaces(actor: Actor): Actor {
  const grants = actor.grants?.filter(({ workspaces }) => !workspaces) ?? [];
  return grants.length > 0 ? { ...actor, ...rightsOf(grants) } : actor;
}

/** With the groups of their last sign-in, and what today's settings allow those. Undefined if that is nothing. */
export function toActor(settings: Pick<Settings, "oidc">, stored: StoredPerson): Actor | undefined {
  const { name, signedInAt, ...person } = stored;
  const grants = grantsOf(settings, person.groups);
  return grants.length > 0 ? { name, ...rightsOf(grants), person } : undefined;
}

/** A person as the runtime would see them now, signed in or not. Undefined once they are removed or have no rights. */
export async function actorOfPerson(
  { store, settings }: Pick<Context, "store" | "settings">,
  by: { id: string } | { name: string },
): Promise<Actor | undefined> {
  const stored = await findPerson(store.db, by);
  return stored && toActor(settings, stored);
}
