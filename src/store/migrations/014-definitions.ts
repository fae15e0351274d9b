import { sql } from "kysely";
import type { Db } from "../schema.js";

const STATEMENTS = [
  `create table definitions (
    id text primary key, tenant text not null, kind text not null, key text not null, name text not null,
    version integer not null, created_at text not null, archived_at text, unique (tenant, kind, key))`,
  `create table definition_versions (
    id text not null references definitions (id) on delete cascade, version integer not null, fields text not null,
    updated_at text not null, updated_by text not null, primary key (id, version))`,
  "alter table threads add column setup text",
];

export async function createDefinitionTables(db: Db): Promise<void> {
  for (const statement of STATEMENTS) await sql.raw(statement).execute(db);
}
