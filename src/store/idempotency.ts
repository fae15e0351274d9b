import type { Db, Tables } from "./schema.js";

type KeyRow = Tables["idempotency_keys"];

export function findKey(db: Db, key: string): Promise<KeyRow | undefined> {
  return db.selectFrom("idempotency_keys").selectAll().where("key", "=", key).executeTakeFirst();
}

/** False if a request that ran at the same moment took the key. */
export async function saveKey(db: Db, row: KeyRow): Promise<boolean> {
  const insert = db.insertInto("idempotency_keys").values(row);
  const result = await insert.onConflict((conflict) => conflict.doNothing()).executeTakeFirst();
  return result.numInsertedOrUpdatedRows === 1n;
}
