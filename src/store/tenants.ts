import { LongreinError } from "../protocol/errors.js";
import type { TenantLimits } from "../protocol/tenants.js";
import { type Db, fromJson, now, type TenantsTable } from "./schema.js";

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

export function findTenant(db: Db, name: string): Promise<TenantRow | undefined> {
  return db
    .selectFrom("tenants")
    .selectAll()
    .where("name", "=", name)
    .where("deleted_at", "is", null)
    .executeTakeFirst();
}

/** A request may have been let in just before its tenant's tokens were deleted. */
export async function requireLiveTenant(db: Db, name: string | null | undefined): Promise<void> {
  if (!name) return;
  const deleting = db.selectFrom("tenants").select("key").where("name", "=", name).where("deleting", "=", 1);
  if (await deleting.executeTakeFirst())
    throw new LongreinError("forbidden", "tenant_deleted", `The tenant ${name} has been deleted.`);
}

/** In the order of their names. */
export function listTenants(db: Db, limit: number, afterName = ""): Promise<TenantRow[]> {
  const tenants = db.selectFrom("tenants").selectAll().where("deleted_at", "is", null);
  return tenants.where("key", ">", afterName.toLowerCase()).orderBy("key").limit(limit).execute();
}

export async function updateTenant(db: Db, name: string, changes: Partial<TenantRow>): Promise<void> {
  await db.updateTable("tenants").set(changes).where("name", "=", name).execute();
}

export async function countThreads(db: Db, tenant: string, madeAfter?: string): Promise<number> {
  const all = db.selectFrom("threads").select(db.fn.countAll().as("count")).where("tenant", "=", tenant);
  // The index is by the time of the last change, which is never the earlier of the two.
  const wanted = madeAfter ? all.where("updated_at", ">", madeAfter).where("created_at", ">", madeAfter) : all;
  return Number((await wanted.executeTakeFirstOrThrow()).count);
}

/** The copies and own folders that its threads work in. */
export async function foldersOfThreads(db: Db, tenant: string): Promise<string[]> {
  const rows = await db.selectFrom("threads").select("cwd").distinct().where("tenant", "=", tenant).execute();
  return rows.flatMap(({ cwd }) => cwd ?? []);
}

export function limitsOfTenant(row: TenantRow | undefined, defaults: TenantLimits): TenantLimits {
  return { ...defaults, ...fromJson<Partial<TenantLimits>>(row?.limits ?? "{}") };
}
