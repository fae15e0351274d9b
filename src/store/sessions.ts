import type { Kysely } from "kysely";
import type { Page } from "../protocol/paging.js";
import { isId, newestFirst } from "./paging.js";
import type { PeopleTable, Profile } from "./people.js";
import { type Db, fromJson, now, type Tables } from "./schema.js";

/** One signed-in browser. With neither a person nor a token, it signed in with the admin token. */
export interface SessionRow {
  id: string;
  /** Part of what signs its cookie. No answer shows it, so not even the admin token can make another's cookie. */
  salt: string;
  /** A token's full name, or a person's. */
  name: string;
  person_id: string | null;
  token_key: string | null;
  /** JSON: a `Browser`. */
  browser: string;
  created_at: string;
  expires_at: string;
}

export interface Browser {
  userAgent: string;
  address: string;
}

/** Whose sessions: a person and a token may have one name. */
export interface SessionHolder {
  name: string;
  personId: string | null;
}

type SessionTables = { sessions: SessionRow; people: PeopleTable };

function tables(db: Db): Kysely<Tables & SessionTables> {
  return db.withTables<SessionTables>();
}

/** Also clears away all that have expired, and all but the newest `keep` of its holder's. */
export async function insertSession(db: Db, session: SessionRow, keep: number): Promise<void> {
  await tables(db).deleteFrom("sessions").where("expires_at", "<=", now()).execute();
  const { name, person_id } = session;
  const holders = tables(db)
    .selectFrom("sessions")
    .select("id")
    .where("name", "=", name)
    .where("person_id", person_id === null ? "is" : "=", person_id);
  const newest = holders.orderBy("created_at", "desc").limit(keep - 1);
  await tables(db).deleteFrom("sessions").where("id", "in", holders).where("id", "not in", newest).execute();
  await tables(db).insertInto("sessions").values(session).execute();
}

/** Undefined once it has ended or expired. */
export async function findSession(db: Db, id: string): Promise<SessionRow | undefined> {
  if (!isId(id)) return undefined;
  const live = tables(db).selectFrom("sessions").selectAll().where("expires_at", ">", now());
  return live.where("id", "=", id).executeTakeFirst();
}

/** Those of `ids` that still hold, each with its person's groups. */
export async function liveSessions(db: Db, ids: readonly string[]): Promise<{ id: string; groups: string[] }[]> {
  const rows = await tables(db)
    .selectFrom("sessions")
    .leftJoin("people", "people.id", "sessions.person_id")
    .select(["sessions.id", "people.profile"])
    .where("sessions.id", "in", ids)
    .where("expires_at", ">", now())
    .execute();
  return rows.map(({ id, profile }) => ({ id, groups: profile === null ? [] : fromJson<Profile>(profile).groups }));
}

export async function listSessions(
  db: Db,
  { limit, cursor, name }: { limit: number; cursor?: string; name?: string },
  holder: SessionHolder | undefined,
): Promise<Page<SessionRow>> {
  let query = tables(db).selectFrom("sessions").selectAll().where("expires_at", ">", now());
  if (holder) query = query.where("name", "=", holder.name);
  if (holder) query = query.where("person_id", holder.personId === null ? "is" : "=", holder.personId);
  if (name !== undefined) query = query.where("name", "=", name);
  return newestFirst(query, "created_at", { limit, cursor }, (row) => row);
}

export async function deleteSession(db: Db, id: string): Promise<void> {
  await tables(db).deleteFrom("sessions").where("id", "=", id).execute();
}
