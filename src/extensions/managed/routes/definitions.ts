import { archiveParams, managedPage, pageParams } from "../../../server/managed/pages.js";
import { agentCreateSchema, agentQuerySchema, agentReadSchema, agentUpdateSchema } from "../wire/agents.js";
import { environmentCreateSchema, environmentUpdateSchema } from "../wire/environments.js";
import type { Serve } from "./serve.js";

export function definitionRoutes(serve: Serve): void {
  serve("POST /agents", async ({ agents }, { body }) => agents.create(await body(agentCreateSchema)));
  serve("GET /agents", async ({ agents }, { query }) => managedPage(await agents.list(query(agentQuerySchema))));
  serve(
    "GET /agents/{id}",
    async ({ agents }, { param, query }) => (await agents.find(param("id"), query(agentReadSchema).version)).agent,
  );
  serve("POST /agents/{id}", async ({ agents }, { param, body }) =>
    agents.update(param("id"), await body(agentUpdateSchema)),
  );
  serve("POST /agents/{id}/archive", ({ agents }, { param }) => agents.archive(param("id")));
  serve("GET /agents/{id}/versions", async ({ agents }, { param, query }) =>
    managedPage(await agents.versions(param("id"), query(pageParams))),
  );

  serve("POST /environments", async ({ environments }, { body }) =>
    environments.create(await body(environmentCreateSchema)),
  );
  serve("GET /environments", async ({ environments }, { query }) =>
    managedPage(await environments.list(query(archiveParams))),
  );
  serve("GET /environments/{id}", ({ environments }, { param }) => environments.get(param("id")));
  serve("POST /environments/{id}", async ({ environments }, { param, body }) =>
    environments.update(param("id"), await body(environmentUpdateSchema)),
  );
  serve("POST /environments/{id}/archive", ({ environments }, { param }) => environments.archive(param("id")));
  serve("DELETE /environments/{id}", ({ environments }, { param }) => environments.delete(param("id")));
}
