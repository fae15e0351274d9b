import { archiveParams, managedPage } from "../../../server/managed/pages.js";
import {
  credentialCreateSchema,
  credentialUpdateSchema,
  vaultCreateSchema,
  vaultUpdateSchema,
} from "../wire/vaults.js";
import type { Serve } from "./serve.js";

export function vaultRoutes(serve: Serve): void {
  serve("POST /vaults", async ({ vaults }, { body }) => vaults.create(await body(vaultCreateSchema)));
  serve("GET /vaults", async ({ vaults }, { query }) => managedPage(await vaults.list(query(archiveParams))));
  serve("GET /vaults/{id}", ({ vaults }, { param }) => vaults.get(param("id")));
  serve("POST /vaults/{id}", async ({ vaults }, { param, body }) =>
    vaults.update(param("id"), await body(vaultUpdateSchema)),
  );
  serve("POST /vaults/{id}/archive", ({ vaults }, { param }) => vaults.archive(param("id")));
  serve("DELETE /vaults/{id}", ({ vaults }, { param }) => vaults.delete(param("id")));

  serve("POST /vaults/{id}/credentials", async ({ credentials }, { param, body }) =>
    credentials.create(param("id"), await body(credentialCreateSchema)),
  );
  serve("GET /vaults/{id}/credentials", async ({ credentials }, { param, query }) =>
    managedPage(await credentials.list(param("id"), query(archiveParams))),
  );
  serve("GET /vaults/{id}/credentials/{credential}", ({ credentials }, { param }) =>
    credentials.get(param("id"), param("credential")),
  );
  serve("POST /vaults/{id}/credentials/{credential}", async ({ credentials }, { param, body }) =>
    credentials.update(param("id"), param("credential"), await body(credentialUpdateSchema)),
  );
  serve("POST /vaults/{id}/credentials/{credential}/archive", ({ credentials }, { param }) =>
    credentials.archive(param("id"), param("credential")),
  );
  serve("DELETE /vaults/{id}/credentials/{credential}", ({ credentials }, { param }) =>
    credentials.delete(param("id"), param("credential")),
  );
}
