import type { ServerResponse } from "node:http";
import { z } from "zod";
import type { ActorApi } from "../../runtime/core.js";
import { Chats } from "../chat/chats.js";
import { chatRequestSchema } from "../chat/request.js";
import { type Stretch, uiMessageStream } from "../chat/stream.js";
import type { Door } from "../door.js";
import { route } from "../route.js";
import { MAX_RUN_BODY_BYTES } from "./runs.js";

const streams = {
  "text/event-stream": z.looseObject({ type: z.string() }).describe("A chunk of the AI SDK's UI message stream."),
};

export function chatRoutes(door: Door): void {
  route(
    door,
    {
      id: "chat",
      method: "post",
      path: "/chat",
      summary: "Send a message, or answer an approval, from the AI SDK's useChat",
      body: chatRequestSchema,
      maxBodyBytes: MAX_RUN_BODY_BYTES,
      streams,
    },
    async ({ actor, api, response, body }) =>
      respond(door, api, response, await new Chats(door.core, actor).submit(await body())),
  );
  route(
    door,
    {
      id: "resumeChat",
      method: "get",
      path: "/chat/{id}/stream",
      summary: "Replay a chat's unfinished answer; 204 if there is none",
      streams,
    },
    async ({ actor, api, response, param }) => {
      const stretch = await new Chats(door.core, actor).resume(param("id"));
      return stretch && respond(door, api, response, stretch);
    },
  );
}

function respond(
  { core, streams }: Door,
  api: ActorApi,
  response: ServerResponse,
  stretch: Stretch,
): Promise<Response> {
  async function* text(signal: AbortSignal): AsyncGenerator<string> {
    let isWhole = false;
    try {
      isWhole = yield* uiMessageStream({ api, db: core.store.db }, stretch, signal);
    } finally {
      // `useChat` takes a response that ends cleanly for a finished answer.
      if (!isWhole && !response.writableEnded) response.destroy();
    }
  }
  response.setHeader("x-vercel-ai-ui-message-stream", "v1");
  return streams.events(response, async (signal) => text(signal));
}
