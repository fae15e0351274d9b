import type { PeopleApi, SessionsApi } from "../protocol/people.js";
import { type Http, path } from "./http.js";

export function sessionsClient(http: Http): SessionsApi {
  return {
    list: (query) => http.json("GET", "/sessions", { query }),
    end: async (sessionId) => void (await http.send("DELETE", path`/sessions/${sessionId}`)),
  };
}

export function peopleClient(http: Http): PeopleApi {
  return {
    list: (query) => http.json("GET", "/people", { query }),
    remove: async (personId, query) => void (await http.send("DELETE", path`/people/${personId}`, { query })),
  };
}
