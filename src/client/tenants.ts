import type { TenantsApi, UsersApi } from "../protocol/tenants.js";
import { type Http, path } from "./http.js";

export function tenantsClient(http: Http): TenantsApi {
  return {
    list: (query) => http.json("GET", "/tenants", { query }),
    get: async (name) => http.json("GET", path`/tenants/${name}`),
    update: async (name, json) => http.json("PATCH", path`/tenants/${name}`, { json }),
    delete: async (name) => void (await http.send("DELETE", path`/tenants/${name}`)),
  };
}

export function usersClient(http: Http): UsersApi {
  return { delete: async (userId, query) => void (await http.send("DELETE", path`/users/${userId}`, { query })) };
}
