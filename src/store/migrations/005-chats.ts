import { sql } from "kysely";
import type { Db } from "../schema.js";

const STATEMENTS = [
  `create table chats (
    actor text not null, id text not null, thread_id text not null references threads (id) on delete cascade,
    primary key (actor, id))`,
  "create index chats_by_thread on chats (thread_id)",

  `create table chat_turns (
    run_id text primary key references runs (id) on delete cascade, thread_id text not null,
    message_id text not null, delivered integer not null)`,
  "create index chat_turns_by_message on chat_turns (thread_id, message_id)",
];

export async function createChatTables(db: Db): Promise<void> {
  for (const statement of STATEMENTS) await sql.raw(statement).execute(db);
}
