import { LongreinError } from "../../protocol/errors.js";
import { pageQuerySchema } from "../../protocol/paging.js";
import { parseRequest } from "../../protocol/parse.js";
import { nameSchema } from "../../protocol/runs.js";
import {
  type Tenant,
  type TenantsApi,
  tenantNameSchema,
  tenantPatchSchema,
  type UsersApi,
  userOwnerSchema,
} from "../../protocol/tenants.js";
import { toPage } from "../../store/paging.js";
import { fromJson } from "../../store/schema.js";
import { costOfTenant } from "../../store/spending.js";
import {
  ensureTenant,
  findTenant,
  limitsOfTenant,
  listTenants,
  type TenantRow,
  updateTenant,
} from "../../store/tenants.js";
import { type Actor, requireScope, requireUnlimited, requireWholeTenant } from "../actor.js";
import { erase, eraseTenant } from "../tenants/erase.js";
import type { ApiContext } from "./context.js";

async function tenantFor({ store }: ApiContext, actor: Actor, name: string): Promise<TenantRow> {
  const mayExist = tenantNameSchema.safeParse(name).success && name === (actor.tenant ?? name);
  const row = mayExist ? await findTenant(store.db, name) : undefined;
  if (row) return row;
  throw new LongreinError("not_found", "tenant_not_found", `There is no tenant ${String(name).slice(0, 100)}.`);
}

export function tenantsApi(context: ApiContext, actor: Actor): TenantsApi {
  const { store, settings } = context;
  const describe = async (row: TenantRow): Promise<Tenant> => ({
    name: row.name,
    limits: limitsOfTenant(row, settings.tenants),
    spent: await costOfTenant(store.db, row.name),
    deleting: row.deleting === 1,
    createdAt: row.created_at,
  });
  const toRead = (): void => {
    requireScope(actor, "read");
    requireWholeTenant(actor);
  };
  const toChange = async (name: string): Promise<void> => {
    requireScope(actor, "admin");
    requireWholeTenant(actor);
    await tenantFor(context, actor, name);
    requireUnlimited(actor);
  };
  return {
    async list(query = {}) {
      toRead();
      const { limit, cursor } = parseRequest(pageQuerySchema.extend({ cursor: tenantNameSchema.optional() }), query);
      const rows = actor.tenant
        ? [await tenantFor(context, actor, actor.tenant)]
        : await listTenants(store.db, limit + 1, cursor);
      return toPage(
        await Promise.all(rows.map(describe)),
        limit,
        (tenant) => tenant,
        ({ name }) => name,
      );
    },
    async get(name) {
      toRead();
      return describe(await tenantFor(context, actor, name));
    },
    async update(name, input) {
      await toChange(name);
      const patch = Object.entries(parseRequest(tenantPatchSchema, input).limits).filter(
        ([, value]) => value !== undefined,
      );
      await store.transaction(async (trx) => {
        const limits = { ...fromJson<object>((await ensureTenant(trx, name)).limits), ...Object.fromEntries(patch) };
        await updateTenant(trx, name, { limits: JSON.stringify(limits, (_, value) => value ?? undefined) });
      });
      return describe(await tenantFor(context, actor, name));
    },
    async delete(name) {
      await toChange(name);
      await eraseTenant(context, name);
    },
  };
}

export function usersApi(context: ApiContext, actor: Actor): UsersApi {
  return {
    async delete(id, owner = {}) {
      requireScope(actor, "admin");
      requireWholeTenant(actor);
      const userId = parseRequest(nameSchema, id);
      const { tenant = actor.tenant } = parseRequest(userOwnerSchema, owner);
      await erase(context, { tenant: tenant ? (await tenantFor(context, actor, tenant)).name : null, userId });
    },
  };
}
