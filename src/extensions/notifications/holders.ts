import { LongreinError } from "../../protocol/errors.js";
import { type Actor, ADMIN, fullName } from "../../runtime/actor.js";
import type { Context } from "../../runtime/context.js";
import { actorOfPerson } from "../../runtime/people/actors.js";
import { actorOfToken } from "../../runtime/token-holders.js";
import { findToken } from "../../store/tokens.js";
import type { Holder } from "./store.js";

export async function holderOf({ store }: Context, actor: Actor): Promise<Holder> {
  const nobody = { tenant: actor.tenant ?? null, person_id: null, token_key: null };
  if (actor.person) return { ...nobody, holder: `person:${actor.person.id}`, person_id: actor.person.id };
  if (fullName(actor) === ADMIN.name) return { ...nobody, holder: ADMIN.name };
  const key = fullName(actor).toLowerCase();
  if (await findToken(store.db, { name: key })) return { ...nobody, holder: `token:${key}`, token_key: key };
  throw new LongreinError("unauthenticated", "token_invalid", "The token was revoked.");
}

async function tokenActor({ store }: Context, name: string): Promise<Actor | undefined> {
  const stored = await findToken(store.db, { name });
  return stored && actorOfToken(stored.token);
}

/** With the rights that they have now. Undefined if they have none. */
export async function actorOfHolder(context: Context, { person_id, token_key }: Holder): Promise<Actor | undefined> {
  if (person_id !== null) return actorOfPerson(context, { id: person_id });
  return token_key === null ? ADMIN : tokenActor(context, token_key);
}

/** Whoever a run knows by this name. Undefined for an automation, and for someone who has gone. */
export async function actorNamed(context: Context, name: string, tenant: string | null): Promise<Actor | undefined> {
  if (tenant !== null) return tokenActor(context, fullName({ name, tenant }));
  return name === ADMIN.name ? ADMIN : ((await actorOfPerson(context, { name })) ?? tokenActor(context, name));
}
