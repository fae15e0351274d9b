import { type Db, now, type TenantsTable } from "./schema.js";

export type TenantRow = TenantsTable;

/** Makes it unless it exists in some letter case. Until the transaction ends, it keeps its other writers out. */
export function ensureTenant(trx: Db, name: string): Promise<TenantRow> {
  const key = name.toLowerCase();
  return trx
    .insertInto("tenants")
    .values({ key, name, limits: "{}", deleting: 0, created_at: now() })
    .onConflict((conflict) => conflict.column("key").doUpdateSet({ key }))
    .returningAll()
    .executeTakeFirstOrThrow();
}
