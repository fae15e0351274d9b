import type { Kysely } from "kysely";
import type { Db, Flag, Tables } from "./schema.js";

type ChatTables = {
  /** The thread behind each chat id of an AI SDK application. */
  chats: { actor: string; id: string; thread_id: string };
  /** The run that answers a user's message. `delivered` is set once a stream has carried the run's end. */
  chat_turns: { run_id: string; thread_id: string; message_id: string; delivered: Flag };
};

export type ChatTurn = ChatTables["chat_turns"];

function tables(db: Db): Kysely<Tables & ChatTables> {
  return db.withTables<ChatTables>();
}

export async function findChatThread(db: Db, actor: string, id: string): Promise<string | undefined> {
  const chats = tables(db).selectFrom("chats").select("thread_id");
  return (await chats.where("actor", "=", actor).where("id", "=", id).executeTakeFirst())?.thread_id;
}

/** False if a request that ran at the same moment gave the chat its thread. */
export async function saveChat(db: Db, chat: ChatTables["chats"]): Promise<boolean> {
  const insert = tables(db).insertInto("chats").values(chat);
  const result = await insert.onConflict((conflict) => conflict.doNothing()).executeTakeFirst();
  return result.numInsertedOrUpdatedRows === 1n;
}

export async function saveTurn(db: Db, turn: Omit<ChatTurn, "delivered">): Promise<void> {
  const insert = tables(db)
    .insertInto("chat_turns")
    .values({ ...turn, delivered: 0 });
  await insert.onConflict((conflict) => conflict.doNothing()).execute();
}

/** The thread's latest turn, or the latest that answers one message. */
export function findLastTurn(db: Db, threadId: string, messageId?: string): Promise<ChatTurn | undefined> {
  const turns = tables(db)
    .selectFrom("chat_turns")
    .innerJoin("runs", "runs.id", "chat_turns.run_id")
    .selectAll("chat_turns")
    .where("chat_turns.thread_id", "=", threadId);
  const wanted = messageId === undefined ? turns : turns.where("message_id", "=", messageId);
  return wanted.orderBy("runs.position", "desc").limit(1).executeTakeFirst();
}

export async function markDelivered(db: Db, runId: string): Promise<void> {
  await tables(db).updateTable("chat_turns").set({ delivered: 1 }).where("run_id", "=", runId).execute();
}
