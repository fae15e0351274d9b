import { pageOf, pageQuerySchema } from "../../protocol/paging.js";
import { tenantPatchSchema, tenantSchema, userOwnerSchema } from "../../protocol/tenants.js";
import type { Door } from "../door.js";
import { route } from "../route.js";

const tenant = tenantSchema.meta({ id: "Tenant" });
const path = "/tenants/{name}";

export function tenantRoutes(door: Door): void {
  route(
    door,
    {
      id: "listTenants",
      method: "get",
      path: "/tenants",
      summary: "List the tenants",
      query: pageQuerySchema,
      answer: pageOf(tenant),
    },
    ({ api, query }) => api.tenants.list(query()),
  );
  route(
    door,
    { id: "getTenant", method: "get", path, summary: "Read a tenant's limits and what it has spent", answer: tenant },
    ({ api, param }) => api.tenants.get(param("name")),
  );
  route(
    door,
    {
      id: "updateTenant",
      method: "patch",
      path,
      summary: "Change a tenant's limits",
      body: tenantPatchSchema,
      answer: tenant,
    },
    async ({ api, param, body }) => api.tenants.update(param("name"), await body()),
  );
  route(
    door,
    { id: "deleteTenant", method: "delete", path, summary: "Delete a tenant and its data" },
    async ({ actor, api, param }) => {
      await api.tenants.delete(param("name"));
      door.log?.info({ tenant: param("name"), by: actor.name }, "tenant deleted");
    },
  );
  route(
    door,
    {
      id: "deleteUser",
      method: "delete",
      path: "/users/{id}",
      summary: "Delete a user's data",
      query: userOwnerSchema,
    },
    async ({ actor, api, param, query }) => {
      await api.users.delete(param("id"), query());
      door.log?.info({ tenant: query().tenant ?? actor.tenant, by: actor.name }, "user deleted");
    },
  );
}
