import { sql } from "kysely";
import type { Db } from "../schema.js";

const STATEMENTS = [
  `create table notification_channels (
    id text primary key, holder text not null, tenant text,
    person_id text references people (id) on delete cascade, token_key text references tokens (key) on delete cascade,
    target text not null, choices text not null, failure text, created_at text not null)`,
  "create index notification_channels_by_holder on notification_channels (holder)",
  "create index notification_channels_by_tenant on notification_channels (tenant)",
  "create index notification_channels_by_person on notification_channels (person_id)",
  "create index notification_channels_by_token on notification_channels (token_key)",

  `create table notices (
    id text primary key, channel_id text references notification_channels (id) on delete cascade,
    subject text not null, attempts integer not null, due_at text not null)`,
  "create index notices_by_time on notices (due_at)",
  "create index notices_by_channel on notices (channel_id)",

  "create table push_keys (id integer primary key, keys text not null)",
];

export async function createNotificationTables(db: Db): Promise<void> {
  for (const statement of STATEMENTS) await sql.raw(statement).execute(db);
}
