import { managedPage } from "../../../server/managed/pages.js";
import type { Streams } from "../../../server/streams.js";
import { eventQuerySchema, sendSchema, streamQuerySchema } from "../wire/events.js";
import {
  fileResourceSchema,
  resourceQuerySchema,
  resourceUpdateSchema,
  sessionCreateSchema,
  sessionQuerySchema,
  sessionUpdateSchema,
} from "../wire/sessions.js";
import type { Serve } from "./serve.js";

export function sessionRoutes(serve: Serve, streams: Streams): void {
  serve("POST /sessions", async ({ sessions }, { body }) => sessions.create(await body(sessionCreateSchema)));
  serve("GET /sessions", ({ sessions }, { query }) => sessions.list(query(sessionQuerySchema)));
  serve("GET /sessions/{id}", ({ sessions }, { param }) => sessions.get(param("id")));
  serve("POST /sessions/{id}", async ({ sessions }, { param, body }) =>
    sessions.update(param("id"), await body(sessionUpdateSchema)),
  );
  serve("POST /sessions/{id}/archive", ({ sessions }, { param }) => sessions.archive(param("id")));
  serve("DELETE /sessions/{id}", ({ sessions }, { param }) => sessions.delete(param("id")));

  serve("POST /sessions/{id}/events", async ({ events }, { param, body, request }) => {
    const isRepeat = Number(request.headers["x-stainless-retry-count"]) > 0;
    return events.send(param("id"), (await body(sendSchema)).events, isRepeat);
  });
  serve("GET /sessions/{id}/events", async ({ events }, { param, query }) =>
    managedPage(await events.list(param("id"), query(eventQuerySchema))),
  );
  serve("GET /sessions/{id}/events/stream", ({ events }, { param, query, response }) =>
    streams.events(response, (signal) =>
      events.stream(param("id"), query(streamQuerySchema).event_deltas ?? [], signal),
    ),
  );

  serve("POST /sessions/{id}/resources", async ({ resources }, { param, body }) =>
    resources.add(param("id"), await body(fileResourceSchema)),
  );
  serve("GET /sessions/{id}/resources", async ({ resources }, { param, query }) =>
    managedPage(await resources.list(param("id"), query(resourceQuerySchema))),
  );
  serve("GET /sessions/{id}/resources/{resource}", ({ resources }, { param }) =>
    resources.get(param("id"), param("resource")),
  );
  serve("POST /sessions/{id}/resources/{resource}", async ({ resources }, { param, body }) =>
    resources.changeToken(param("id"), param("resource"), (await body(resourceUpdateSchema)).authorization_token),
  );
  serve("DELETE /sessions/{id}/resources/{resource}", ({ resources }, { param }) =>
    resources.delete(param("id"), param("resource")),
  );
}
