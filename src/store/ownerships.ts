import { sql } from "kysely";
import type { Db, OwnershipsTable } from "./schema.js";

export type Ownership = OwnershipsTable;

export async function insertOwnership(trx: Db, id: string, personId: string, shared: boolean): Promise<void> {
  await trx
    .insertInto("ownerships")
    .values({ id, whole: id, person_id: personId, shared: shared ? 1 : 0 })
    .execute();
}

/** Undefined for what no signed-in person made. */
export function findOwnership(db: Db, id: string): Promise<Ownership | undefined> {
  return db.selectFrom("ownerships").selectAll().where("id", "=", id).executeTakeFirst();
}

/** Makes `id` one whole with `other`, if a person owns that: from now on they are shared and hidden together. */
export async function joinOwnership(trx: Db, id: string, other: string): Promise<void> {
  const whole = await lockWhole(trx, other);
  if (!whole) return;
  await trx
    .insertInto("ownerships")
    .values({ ...whole, id })
    .execute();
}

export async function setShared(trx: Db, id: string, shared: boolean): Promise<void> {
  const whole = await lockWhole(trx, id);
  if (!whole) return;
  await trx
    .updateTable("ownerships")
    .set({ shared: shared ? 1 : 0 })
    .where("whole", "=", whole.id)
    .execute();
}

/** The whole's first row, so that nothing joins it with a `shared` that is being changed. */
function lockWhole(trx: Db, id: string): Promise<Ownership | undefined> {
  const whole = trx.selectFrom("ownerships").select("whole").where("id", "=", id);
  return trx
    .updateTable("ownerships")
    .set({ shared: sql`shared` })
    .where("id", "=", whole)
    .returningAll()
    .executeTakeFirst();
}
