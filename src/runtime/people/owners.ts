import { LongreinError } from "../../protocol/errors.js";
import { findOwnership, insertOwnership, setShared } from "../../store/ownerships.js";
import { findPerson } from "../../store/people.js";
import type { Db } from "../../store/schema.js";
import type { Store } from "../../store/store.js";
import { type Actor, hasScope } from "../actor.js";

/** Call it in the transaction that stores a thread or a flow run, so that nobody else sees it even for a moment. */
export async function own(trx: Db, { person }: Actor, id: string, shared = false): Promise<void> {
  if (person) await insertOwnership(trx, id, person.id, shared);
}

function cannotBePrivate(): LongreinError {
  const message =
    "Only what a signed-in person has made can be hidden. A token's work is seen by all whose limits allow it.";
  return new LongreinError("conflict", "not_a_persons", message);
}

export function requireCanBe(actor: Actor, shared: boolean | undefined): void {
  if (shared === false && !actor.person) throw cannotBePrivate();
}

/** For the owner of a thread or a flow run, and for an admin who can see it, as a token can once its owner has left. */
export async function share(trx: Db, actor: Actor, id: string, shared: boolean): Promise<void> {
  const ownership = await findOwnership(trx, id);
  if (!ownership && !shared) throw cannotBePrivate();
  if (!ownership) return;
  if (ownership.person_id !== actor.person?.id && !hasScope(actor, "admin"))
    throw new LongreinError(
      "forbidden",
      "not_the_owner",
      "Only its owner or an admin may share this, or stop sharing it.",
    );
  await setShared(trx, id, shared);
}

/** Those who have lost sight of something hear nothing of it, so everyone is told to look again. */
export function announceSharing({ signals }: Store): void {
  signals.publish({ kind: "unknown" });
}

/** A person's name stands for their memories and their credentials, which no other person may use. */
export async function isAnothersUser(db: Db, { person }: Actor, userId: string | null | undefined): Promise<boolean> {
  const named = person && userId ? await findPerson(db, { name: userId }) : undefined;
  return named !== undefined && named.id !== person?.id;
}

export async function requireOwnUser(db: Db, actor: Actor, userId: string | undefined): Promise<void> {
  if (!(await isAnothersUser(db, actor, userId))) return;
  const message = `The user "${userId}" is another signed-in person. Use your own name, or one that is nobody's.`;
  throw new LongreinError("forbidden", "user_not_allowed", message);
}

/** A token is a program's, which is trusted to say who its user is. */
export function speaksFor(actor: Actor, userId: string | undefined): boolean {
  return !actor.person || userId === undefined || userId === actor.name || hasScope(actor, "admin");
}
