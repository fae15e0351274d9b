import type { DefinitionsApi } from "../protocol/definitions.js";
import { type Http, path } from "./http.js";

export function definitionsClient<Fields, Listed, Stored>(
  http: Http,
  root: "/agents" | "/environments",
): DefinitionsApi<Fields, Listed, Stored> {
  return {
    list: (query) => http.json("GET", root, { query }),
    get: (name, query) => http.json("GET", root + path`/${name}`, { query }),
    create: (json) => http.json("POST", root, { json }),
    update: (name, json) => http.json("PUT", root + path`/${name}`, { json }),
    versions: (name, query) => http.json("GET", root + path`/${name}/versions`, { query }),
    archive: (name) => http.json("POST", root + path`/${name}/archive`),
    delete: async (name) => void (await http.send("DELETE", root + path`/${name}`)),
  };
}
