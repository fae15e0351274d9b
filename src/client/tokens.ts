import type { TokensApi } from "../protocol/tokens.js";
import { type Http, path } from "./http.js";

export function tokensClient(http: Http): TokensApi {
  return {
    create: (json) => http.json("POST", "/tokens", { json }),
    list: (query) => http.json("GET", "/tokens", { query }),
    runs: async (name, query) => http.json("GET", path`/tokens/${name}/runs`, { query }),
    revoke: async (name, query) => void (await http.send("DELETE", path`/tokens/${name}`, { query })),
  };
}
