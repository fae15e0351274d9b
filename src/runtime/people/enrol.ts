import { createHash } from "node:crypto";
import { LongreinError } from "../../protocol/errors.js";
import { RESERVED_NAMES } from "../../protocol/tokens.js";
import { insertPerson, type Profile, type StoredPerson, updatePerson } from "../../store/people.js";
import type { Db } from "../../store/schema.js";
import { findToken } from "../../store/tokens.js";
import type { Actor } from "../actor.js";
import type { Context } from "../context.js";
import { grantsOf, toActor } from "./actors.js";

/** Who the provider says that someone is. */
export interface Identity extends Profile {
  issuer: string;
  subject: string;
  /** What to call them where they have no e-mail address. */
  login: string;
}

function idOf({ issuer, subject }: Identity): string {
  return createHash("sha256")
    .update(JSON.stringify([issuer, subject]))
    .digest("hex")
    .slice(0, 32);
}

/** A token named by someone's e-mail address is taken to be theirs. A login is anyone's to choose, so it takes no name in use. */
async function namesFor(db: Db, id: string, { email, login }: Identity): Promise<string[]> {
  const wanted = email ?? login;
  const isBorrowed =
    email === null && (RESERVED_NAMES.includes(login.toLowerCase()) || (await findToken(db, { name: login })));
  return [...(isBorrowed ? [] : [wanted]), `${wanted}~${id.slice(0, 6)}`, `${wanted}~${id}`];
}

async function firstSignIn(db: Db, identity: Identity, profile: Profile): Promise<StoredPerson | undefined> {
  const id = idOf(identity);
  for (const name of await namesFor(db, id, identity)) {
    const person = await insertPerson(db, { id, name }, profile);
    if (person) return person;
  }
  // Another of their browsers was a moment quicker.
  return updatePerson(db, id, profile);
}

/** Stores what the provider says, even where that takes a known person's rights away, and refuses whoever has none. */
export async function enrol(
  { store, settings }: Pick<Context, "store" | "settings">,
  identity: Identity,
): Promise<Actor> {
  const { issuer, subject, ...profile } = identity;
  const { email, groups } = profile;
  const known = await updatePerson(store.db, idOf(identity), profile);
  // Streams that were opened with other groups end.
  if (known) store.signals.publish({ kind: "unknown" });
  const isLetIn = grantsOf(settings, groups).length > 0;
  const person = known ?? (isLetIn ? await firstSignIn(store.db, identity, profile) : undefined);
  const actor = person && toActor(settings, person);
  if (actor) return actor;
  const has = groups.length > 0 ? `is in ${groups.slice(0, 20).join(", ")}` : "has no groups in oidc.groupsClaim";
  const message = `${email ?? identity.login} ${has}, and oidc.groups gives no rights for that. Ask whoever runs this server.`;
  throw new LongreinError("forbidden", "no_group", message);
}
