import type { Kysely } from "kysely";
import type { Page } from "../protocol/paging.js";
import { isId, newestFirst } from "./paging.js";
import { type Db, fromJson, now, type Tables } from "./schema.js";

export interface PeopleTable {
  id: string;
  /** The name in lower case, so that no two names in the audit trail differ only in their case. */
  key: string;
  name: string;
  /** JSON: a `Profile`. */
  profile: string;
  signed_in_at: string;
}

/** What the provider said of a person at their last sign-in. */
export interface Profile {
  displayName: string;
  login?: string;
  email: string | null;
  groups: string[];
}

export interface StoredPerson extends Profile {
  id: string;
  name: string;
  signedInAt: string;
}

/** In place of the time of their last sign-in. */
const FORGOTTEN = "";

function tables(db: Db): Kysely<Tables & { people: PeopleTable }> {
  return db.withTables<{ people: PeopleTable }>();
}

function toPerson({ id, name, profile, signed_in_at }: PeopleTable): StoredPerson {
  return { id, name, ...fromJson<Profile>(profile), signedInAt: signed_in_at };
}

/** Undefined if the id or the name is taken. */
export async function insertPerson(
  db: Db,
  { id, name }: { id: string; name: string },
  profile: Profile,
): Promise<StoredPerson | undefined> {
  const row = await tables(db)
    .insertInto("people")
    .values({ id, key: name.toLowerCase(), name, profile: JSON.stringify(profile), signed_in_at: now() })
    .onConflict((conflict) => conflict.doNothing())
    .returningAll()
    .executeTakeFirst();
  return row && toPerson(row);
}

/** Undefined if there is no such person. */
export async function updatePerson(db: Db, id: string, profile: Profile): Promise<StoredPerson | undefined> {
  const person = tables(db).updateTable("people").where("id", "=", id);
  const changes = { profile: JSON.stringify(profile), signed_in_at: now() };
  const row = await person.set(changes).returningAll().executeTakeFirst();
  return row && toPerson(row);
}

export async function findPerson(db: Db, by: { id: string } | { name: string }): Promise<StoredPerson | undefined> {
  if ("id" in by && !isId(by.id)) return undefined;
  const people = tables(db).selectFrom("people").selectAll();
  const query = "id" in by ? people.where("id", "=", by.id) : people.where("key", "=", by.name.toLowerCase());
  const row = await query.executeTakeFirst();
  return row && toPerson(row);
}

export async function listPeople(
  db: Db,
  { limit, cursor }: { limit: number; cursor?: string },
): Promise<Page<StoredPerson>> {
  const query = tables(db).selectFrom("people").selectAll().where("signed_in_at", "!=", FORGOTTEN);
  return newestFirst(query, "signed_in_at", { limit, cursor }, toPerson);
}

/** All that refers to them goes, such as their sessions. Their name is kept, so that it never comes to mean another. */
export async function forgetPerson(trx: Db, { id, name }: StoredPerson): Promise<void> {
  const nothing: Profile = { displayName: name, email: null, groups: [] };
  await tables(trx).deleteFrom("people").where("id", "=", id).execute();
  await tables(trx)
    .insertInto("people")
    .values({ id, key: name.toLowerCase(), name, profile: JSON.stringify(nothing), signed_in_at: FORGOTTEN })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}
