import { z } from "zod";
import { nameSchema } from "../../protocol/runs.js";
import { folderSchema } from "../../protocol/threads.js";
import type { Door } from "../door.js";
import { route } from "../route.js";
import { MAX_RUN_BODY_BYTES } from "../routes/runs.js";

const placeSchema = z.strictObject({
  workingDirectory: folderSchema.optional().describe("For a new conversation. By default, the workspaces root."),
  agent: nameSchema.optional().describe("For a new conversation."),
  userId: nameSchema.optional().describe("Whose conversation it is, where one token serves many people."),
});

/** The protocol's library checks the rest, once it is loaded. */
const bodySchema = z
  .looseObject({ threadId: nameSchema, runId: nameSchema, messages: z.array(z.unknown()) })
  .describe("AG-UI's RunAgentInput.");

export function agUiRoutes(door: Door): void {
  route(
    door,
    {
      id: "agUi",
      method: "post",
      path: "/ag-ui",
      summary: "Send a message, a tool's result or an interrupt's answer from an AG-UI front end",
      query: placeSchema,
      body: bodySchema,
      maxBodyBytes: MAX_RUN_BODY_BYTES,
      streams: { "text/event-stream": z.looseObject({ type: z.string() }).describe("An AG-UI event.") },
    },
    async ({ api, response, query, body }) =>
      (await import("./respond.js")).respond(door, api, response, query(), await body()),
  );
}
