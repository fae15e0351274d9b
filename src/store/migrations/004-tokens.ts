import { sql } from "kysely";
import type { Db } from "../schema.js";

export async function createTokenTables(db: Db): Promise<void> {
  await sql`create table tokens (
    key text primary key, hash text not null unique, token text not null)`.execute(db);
}
