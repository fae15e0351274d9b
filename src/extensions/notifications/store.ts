import { type Kysely, sql } from "kysely";
import type { ChannelRequest, NotificationChannel } from "../../protocol/notifications.js";
import { OutboxTable } from "../../store/outbox.js";
import { isId } from "../../store/paging.js";
import { type Db, fromJson, now, type Tables } from "../../store/schema.js";
import type { Setback } from "../setbacks.js";

interface ChannelsTable {
  id: string;
  /** Whose it is: a person's id, a token's key, or `admin`. */
  holder: string;
  tenant: string | null;
  person_id: string | null;
  token_key: string | null;
  /** JSON: a `ChannelRequest`, for its address and keys. */
  target: string;
  choices: string;
  failure: string | null;
  created_at: string;
}

export type Holder = Pick<ChannelsTable, "holder" | "tenant" | "person_id" | "token_key">;
export type Choices = Pick<NotificationChannel, "events" | "about">;

export interface Channel extends Omit<ChannelsTable, "target" | "choices"> {
  target: ChannelRequest;
  choices: Choices;
}

/** What a notice is about. The words are made as it is sent. */
export type Subject = { runId: string; approvalId?: string } | { flowRunId: string } | { setback: Setback };

export interface Notice {
  id: string;
  /** Null until it is known who should hear of it. */
  channel_id: string | null;
  subject: string;
  attempts: number;
  due_at: string;
}

export const NOTICES = new OutboxTable<Notice>("notices", ["id"]);

export interface PushKeys {
  publicKey: string;
  privateKey: string;
}

type Own = {
  notification_channels: ChannelsTable;
  notices: Notice;
  push_keys: { id: number; keys: string };
  flow_runs: { id: string; run_id: string | null; ended_at: string | null };
};

function tables(db: Db): Kysely<Tables & Own> {
  return db.withTables<Own>();
}

function toChannel(row: ChannelsTable): Channel {
  return { ...row, target: fromJson(row.target), choices: fromJson(row.choices) };
}

export async function insertChannel(db: Db, channel: Channel): Promise<void> {
  const row = { ...channel, target: JSON.stringify(channel.target), choices: JSON.stringify(channel.choices) };
  await tables(db).insertInto("notification_channels").values(row).execute();
}

export async function findChannel(db: Db, id: string): Promise<Channel | undefined> {
  const channels = tables(db).selectFrom("notification_channels").selectAll();
  const row = isId(id) ? await channels.where("id", "=", id).executeTakeFirst() : undefined;
  return row && toChannel(row);
}

export async function channelsOf(db: Db, holder: string): Promise<Channel[]> {
  const channels = tables(db).selectFrom("notification_channels").selectAll().where("holder", "=", holder);
  return (await channels.orderBy("created_at").orderBy("id").execute()).map(toChannel);
}

/** Those that could hear of a tenant's work: its own, and the operator's. */
export async function channelsAround(db: Db, tenant: string | null): Promise<Channel[]> {
  const channels = tables(db).selectFrom("notification_channels").selectAll();
  return (await channels.where(sql<boolean>`(tenant is null or tenant = ${tenant})`).execute()).map(toChannel);
}

export async function updateChannel(
  db: Db,
  id: string,
  changes: Partial<Pick<ChannelsTable, "choices" | "failure">>,
): Promise<void> {
  await tables(db).updateTable("notification_channels").set(changes).where("id", "=", id).execute();
}

export async function deleteChannel(db: Db, id: string): Promise<void> {
  await tables(db).deleteFrom("notification_channels").where("id", "=", id).execute();
}

export async function hasChannels(db: Db): Promise<boolean> {
  const any = await tables(db).selectFrom("notification_channels").select("id").limit(1).executeTakeFirst();
  return any !== undefined;
}

/** The unfinished flow run whose current step this run is. */
export async function flowRunAt(db: Db, runId: string): Promise<string | undefined> {
  const flows = tables(db).selectFrom("flow_runs").select("id").where("ended_at", "is", null);
  return (await flows.where("run_id", "=", runId).executeTakeFirst())?.id;
}

/** One that is already there is left as it is, so a notice that is made twice is sent once. */
export async function addNotice(db: Db, notice: Pick<Notice, "id" | "channel_id" | "subject">): Promise<void> {
  const notices = tables(db).insertInto("notices");
  await notices
    .values({ ...notice, attempts: 0, due_at: now() })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

export function dueNotices(db: Db, limit: number): Promise<Notice[]> {
  return tables(db)
    .selectFrom("notices")
    .selectAll()
    .where("due_at", "<=", now())
    .orderBy("due_at")
    .limit(limit)
    .execute();
}

/** In the database, since every server must sign with the pair that browsers subscribed with. */
export async function pushKeysIn(db: Db, make: () => PushKeys): Promise<PushKeys> {
  const row = await tables(db).selectFrom("push_keys").select("keys").executeTakeFirst();
  if (row) return fromJson(row.keys);
  const insert = tables(db).insertInto("push_keys");
  await insert
    .values({ id: 1, keys: JSON.stringify(make()) })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  return pushKeysIn(db, make);
}
