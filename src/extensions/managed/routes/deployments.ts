import { managedPage } from "../../../server/managed/pages.js";
import {
  deploymentCreateSchema,
  deploymentQuerySchema,
  deploymentRunQuerySchema,
  deploymentUpdateSchema,
} from "../wire/deployments.js";
import type { Serve } from "./serve.js";

export function deploymentRoutes(serve: Serve): void {
  serve("POST /deployments", async ({ deployments }, { body }) =>
    deployments.create(await body(deploymentCreateSchema)),
  );
  serve("GET /deployments", async ({ deployments }, { query }) =>
    managedPage(await deployments.list(query(deploymentQuerySchema))),
  );
  serve("GET /deployments/{id}", ({ deployments }, { param }) => deployments.get(param("id")));
  serve("POST /deployments/{id}", async ({ deployments }, { param, body }) =>
    deployments.update(param("id"), await body(deploymentUpdateSchema)),
  );
  serve("POST /deployments/{id}/archive", ({ deployments }, { param }) => deployments.change(param("id"), "archive"));
  serve("POST /deployments/{id}/pause", ({ deployments }, { param }) => deployments.change(param("id"), "pause"));
  serve("POST /deployments/{id}/unpause", ({ deployments }, { param }) => deployments.change(param("id"), "resume"));
  serve("POST /deployments/{id}/run", ({ deployments }, { param }) => deployments.run(param("id")));

  serve("GET /deployment_runs", async ({ deployments }, { query }) =>
    managedPage(await deployments.listRuns(query(deploymentRunQuerySchema))),
  );
  serve("GET /deployment_runs/{id}", ({ deployments }, { param }) => deployments.getRun(param("id")));
}
