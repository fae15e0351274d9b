import type { ServerResponse } from "node:http";
import { z } from "zod";
import { chatRequestSchema } from "../../protocol/chat.js";
import type { ActorApi, Stretch } from "../../runtime/core.js";
import { uiMessageStream } from "../chat/stream.js";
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
    async ({ api, response, body }) => respond(door, api, response, await api.chats.submit(await body())),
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
    async ({ api, response, param }) => {
      const stretch = await api.chats.resume(param("id"));
      return stretch && respond(door, api, response, stretch);
    },
  );
}

function respond({ streams }: Door, api: ActorApi, response: ServerResponse, stretch: Stretch): Promise<Response> {
  response.setHeader("x-vercel-ai-ui-message-stream", "v1");
  return streams.wholeEvents(response, (signal) => uiMessageStream(api, stretch, signal));
}
