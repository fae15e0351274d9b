import { LongreinError } from "../../../protocol/errors.js";
import { MAX_PROFILE_ENTRIES, type MemoryOwner, type ProfileEntry } from "../../../protocol/memories.js";
import { type Db, fromJson, now } from "../../../store/schema.js";
import { columnsFor, memoryTables, ownedBy } from "./tables.js";

/** The most recently changed first. */
export async function readProfile(db: Db, owner: MemoryOwner): Promise<ProfileEntry[]> {
  const entries = memoryTables(db).selectFrom("profile_entries").selectAll().where(ownedBy(owner));
  const rows = await entries.orderBy("updated_at", "desc").orderBy("key").execute();
  return rows.map(({ key, value, updated_at }) => ({ key, value: fromJson<string>(value), updatedAt: updated_at }));
}

/** An empty value removes the entry. A key in another letter case replaces the one that is there. */
export async function writeProfileEntry(trx: Db, owner: MemoryOwner, key: string, value: string): Promise<void> {
  const tables = memoryTables(trx);
  const keys = (await readProfile(trx, owner)).map((entry) => entry.key);
  const replaced = keys.filter((each) => each.toLowerCase() === key.toLowerCase());
  if (replaced.length > 0) {
    await tables.deleteFrom("profile_entries").where(ownedBy(owner)).where("key", "in", replaced).execute();
  }
  if (value === "") return;
  if (keys.length - replaced.length >= MAX_PROFILE_ENTRIES) {
    const message = `The profile has its limit of ${MAX_PROFILE_ENTRIES} entries. Remove one, or store this as a memory.`;
    throw new LongreinError("too_large", "profile_full", message);
  }
  const columns = { value: JSON.stringify(value), updated_at: now() };
  await tables
    .insertInto("profile_entries")
    .values({ ...columnsFor(owner), key, ...columns })
    .onConflict((conflict) => conflict.columns(["tenant", "agent", "user_id", "key"]).doUpdateSet(columns))
    .execute();
}
