import { pageOf, pageQuerySchema } from "../../protocol/paging.js";
import { personSchema, sessionQuerySchema, sessionSchema } from "../../protocol/people.js";
import { stopRunsSchema } from "../../protocol/tokens.js";
import type { Door } from "../door.js";
import { route } from "../route.js";

export function peopleRoutes(door: Door): void {
  route(
    door,
    {
      id: "listSessions",
      method: "get",
      path: "/sessions",
      summary: "List signed-in browsers: your own, or for an admin everyone's",
      query: sessionQuerySchema,
      answer: pageOf(sessionSchema.meta({ id: "Session" })),
    },
    ({ api, query }) => api.sessions.list(query()),
  );
  route(
    door,
    { id: "endSession", method: "delete", path: "/sessions/{id}", summary: "Sign a browser out and end its streams" },
    async ({ actor, api, param }) => {
      await api.sessions.end(param("id"));
      door.log?.info({ sessionId: param("id"), by: actor.name }, "session ended");
    },
  );
  route(
    door,
    {
      id: "listPeople",
      method: "get",
      path: "/people",
      summary: "List the people who have signed in",
      query: pageQuerySchema,
      answer: pageOf(personSchema.meta({ id: "Person" })),
    },
    ({ api, query }) => api.people.list(query()),
  );
  route(
    door,
    {
      id: "removePerson",
      method: "delete",
      path: "/people/{id}",
      summary: "Forget a person and end their sessions",
      query: stopRunsSchema,
    },
    async ({ actor, api, param, query }) => {
      await api.people.remove(param("id"), query());
      door.log?.info({ personId: param("id"), by: actor.name }, "person removed");
    },
  );
}
