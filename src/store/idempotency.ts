import { prepared } from "./prepared.js";
import type { Db, Tables } from "./schema.js";

type KeyRow = Tables["idempotency_keys"];

const selectKey = prepared<{ key: string }, KeyRow>((db, { key }) =>
  db.selectFrom("idempotency_keys").selectAll().where("key", "=", key),
);

export async function findKey(db: Db, key: string): Promise<KeyRow | undefined> {
  return (await selectKey(db, { key })).rows[0];
}

const insertKey = prepared<KeyRow>((db, row) =>
  db
    .insertInto("idempotency_keys")
    .values(row)
    .onConflict((conflict) => conflict.doNothing()),
);

/** False if a request that ran at the same moment took the key. */
export async function saveKey(db: Db, row: KeyRow): Promise<boolean> {
  return (await insertKey(db, row)).numAffectedRows === 1n;
}
