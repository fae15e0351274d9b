import { sql } from "kysely";
import type { Db } from "../schema.js";

const STATEMENTS = [
  `create table people (
    id text primary key, key text not null unique, name text not null, profile text not null,
    signed_in_at text not null)`,
  `create table sessions (
    id text primary key, salt text not null, name text not null,
    person_id text references people (id) on delete cascade, token_key text references tokens (key) on delete cascade,
    browser text not null, created_at text not null, expires_at text not null)`,
  "create index sessions_by_name on sessions (name, created_at)",
  "create index sessions_by_person on sessions (person_id)",
  "create index sessions_by_token on sessions (token_key)",
  "create index sessions_by_expiry on sessions (expires_at)",
];

export async function createPeopleTables(db: Db): Promise<void> {
  for (const statement of STATEMENTS) await sql.raw(statement).execute(db);
}
