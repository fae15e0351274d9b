import type { AutomationsApi } from "../protocol/automations.js";
import { type Http, path } from "./http.js";

export function automationsClient(http: Http): AutomationsApi {
  return {
    list: (query) => http.json("GET", "/automations", { query }),
    get: async (name) => http.json("GET", path`/automations/${name}`),
    create: (json) => http.json("POST", "/automations", { json }),
    update: async (name, json) => http.json("PUT", path`/automations/${name}`, { json }),
    delete: async (name) => void (await http.send("DELETE", path`/automations/${name}`)),
    pause: async (name) => http.json("POST", path`/automations/${name}/pause`),
    resume: async (name) => http.json("POST", path`/automations/${name}/resume`),
    run: async (name, { idempotencyKey } = {}) =>
      http.json("POST", path`/automations/${name}/runs`, {
        headers: idempotencyKey === undefined ? {} : { "idempotency-key": idempotencyKey },
      }),
    runs: async (name, query) => http.json("GET", path`/automations/${name}/runs`, { query }),
  };
}
