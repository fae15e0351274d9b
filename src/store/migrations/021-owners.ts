import { sql } from "kysely";
import type { Db } from "../schema.js";

const STATEMENTS = [
  "alter table threads add column owner text",
  "create table ownerships (id text primary key, whole text not null, person_id text not null, shared integer not null)",
  "create index people_by_name on people (name)",
  "create index ownerships_by_whole on ownerships (whole)",
];

export async function createOwnerships(db: Db): Promise<void> {
  for (const statement of STATEMENTS) await sql.raw(statement).execute(db);
}
