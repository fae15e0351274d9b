import { pageOf } from "../../protocol/paging.js";
import {
  credentialPatchSchema,
  credentialQuerySchema,
  credentialRequestSchema,
  credentialSchema,
  vaultPatchSchema,
  vaultQuerySchema,
  vaultRequestSchema,
  vaultSchema,
} from "../../protocol/vaults.js";
import type { Door } from "../door.js";
import { route } from "../route.js";

const VAULT = "/vaults/{id}";
const CREDENTIAL = `${VAULT}/credentials/{credentialId}`;
const vault = vaultSchema.meta({ id: "Vault" });
const credential = credentialSchema.meta({ id: "VaultCredential" });

export function vaultRoutes(door: Door): void {
  route(
    door,
    {
      id: "createVault",
      method: "post",
      path: "/vaults",
      summary: "Make a vault",
      body: vaultRequestSchema,
      status: 201,
      answer: vault,
    },
    async ({ api, body }) => api.vaults.create(await body()),
  );
  route(
    door,
    {
      id: "listVaults",
      method: "get",
      path: "/vaults",
      summary: "List vaults",
      query: vaultQuerySchema,
      answer: pageOf(vault),
    },
    ({ api, query }) => api.vaults.list(query()),
  );
  route(
    door,
    { id: "getVault", method: "get", path: VAULT, summary: "Read a vault", answer: vault },
    ({ api, param }) => api.vaults.get(param("id")),
  );
  route(
    door,
    {
      id: "updateVault",
      method: "patch",
      path: VAULT,
      summary: "Change a vault's labels",
      body: vaultPatchSchema,
      answer: vault,
    },
    async ({ api, param, body }) => api.vaults.update(param("id"), await body()),
  );
  route(
    door,
    {
      id: "archiveVault",
      method: "post",
      path: `${VAULT}/archive`,
      summary: "Erase a vault's secrets, and keep its records",
      answer: vault,
    },
    ({ api, param }) => api.vaults.archive(param("id")),
  );
  route(
    door,
    { id: "deleteVault", method: "delete", path: VAULT, summary: "Delete a vault and its credentials" },
    ({ api, param }) => api.vaults.delete(param("id")),
  );
}

export function credentialRoutes(door: Door): void {
  route(
    door,
    {
      id: "createCredential",
      method: "post",
      path: `${VAULT}/credentials`,
      summary: "Store a secret, which is never shown again",
      body: credentialRequestSchema,
      status: 201,
      answer: credential,
    },
    async ({ api, param, body }) => api.vaults.credentials.create(param("id"), await body()),
  );
  route(
    door,
    {
      id: "listCredentials",
      method: "get",
      path: `${VAULT}/credentials`,
      summary: "List a vault's credentials, without their secrets",
      query: credentialQuerySchema,
      answer: pageOf(credential),
    },
    ({ api, param, query }) => api.vaults.credentials.list(param("id"), query()),
  );
  route(
    door,
    {
      id: "getCredential",
      method: "get",
      path: CREDENTIAL,
      summary: "Read a credential, without its secret",
      answer: credential,
    },
    ({ api, param }) => api.vaults.credentials.get(param("id"), param("credentialId")),
  );
  route(
    door,
    {
      id: "updateCredential",
      method: "patch",
      path: CREDENTIAL,
      summary: "Replace a credential's secret, hosts or labels",
      body: credentialPatchSchema,
      answer: credential,
    },
    async ({ api, param, body }) => api.vaults.credentials.update(param("id"), param("credentialId"), await body()),
  );
  route(
    door,
    {
      id: "archiveCredential",
      method: "post",
      path: `${CREDENTIAL}/archive`,
      summary: "Erase a credential's secret, and keep its record",
      answer: credential,
    },
    ({ api, param }) => api.vaults.credentials.archive(param("id"), param("credentialId")),
  );
  route(
    door,
    { id: "deleteCredential", method: "delete", path: CREDENTIAL, summary: "Delete a credential" },
    ({ api, param }) => api.vaults.credentials.delete(param("id"), param("credentialId")),
  );
}
