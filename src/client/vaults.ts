import type { VaultsApi } from "../protocol/vaults.js";
import { type Http, path } from "./http.js";

export function vaultsClient(http: Http): VaultsApi {
  const at = (vaultId: string, id: string): string => path`/vaults/${vaultId}/credentials/${id}`;
  return {
    create: (json = {}) => http.json("POST", "/vaults", { json }),
    list: (query) => http.json("GET", "/vaults", { query }),
    get: (id) => http.json("GET", path`/vaults/${id}`),
    update: (id, json) => http.json("PATCH", path`/vaults/${id}`, { json }),
    archive: (id) => http.json("POST", path`/vaults/${id}/archive`),
    delete: async (id) => void (await http.send("DELETE", path`/vaults/${id}`)),
    credentials: {
      create: (vaultId, json) => http.json("POST", path`/vaults/${vaultId}/credentials`, { json }),
      list: (vaultId, query) => http.json("GET", path`/vaults/${vaultId}/credentials`, { query }),
      get: (vaultId, id) => http.json("GET", at(vaultId, id)),
      update: (vaultId, id, json) => http.json("PATCH", at(vaultId, id), { json }),
      archive: (vaultId, id) => http.json("POST", `${at(vaultId, id)}/archive`),
      delete: async (vaultId, id) => void (await http.send("DELETE", at(vaultId, id))),
    },
  };
}
