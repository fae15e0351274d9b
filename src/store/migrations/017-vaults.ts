import { sql } from "kysely";
import type { Db } from "../schema.js";

const STATEMENTS = [
  `create table vaults (
    id text primary key, tenant text, user_id text, labels text not null,
    created_at text not null, updated_at text not null, archived_at text)`,
  "create index vaults_by_time on vaults (tenant, created_at, id)",
  "create index vaults_by_user on vaults (user_id, tenant)",
  `create table vault_credentials (
    id text primary key, vault_id text not null references vaults (id) on delete cascade, slot text,
    target text not null, labels text not null, key_id text, sealed text,
    created_at text not null, updated_at text not null, archived_at text, unique (vault_id, slot))`,
];

export async function createVaultTables(db: Db): Promise<void> {
  for (const statement of STATEMENTS) await sql.raw(statement).execute(db);
}
