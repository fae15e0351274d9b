import { z } from "zod";
import { createdParams, MAX_MANAGED_PAGE, pageParams } from "../../../server/managed/pages.js";
import { idSchema, lacking, refused } from "./common.js";

const MAX_EVENTS = 50;
const MAX_BLOCKS = 100;

const text = z.strictObject({ type: z.literal("text"), text: z.string() });
const base64 = z.strictObject({ type: z.literal("base64"), media_type: z.string().max(200), data: z.base64() });
const file = z.strictObject({ type: z.literal("file"), file_id: idSchema });
const url = refused("url", "content by URL. Send it as base64, or upload it as a file");

const block = z.discriminatedUnion("type", [
  text,
  z.strictObject({ type: z.literal("image"), source: z.discriminatedUnion("type", [base64, file, url]) }),
  z.strictObject({
    type: z.literal("document"),
    source: z.discriminatedUnion("type", [
      base64,
      file,
      url,
      z.strictObject({ type: z.literal("text"), media_type: z.literal("text/plain"), data: z.string() }),
    ]),
    title: z.string().max(500).nullish(),
    context: z.string().nullish(),
  }),
]);
export type Block = z.infer<typeof block>;

const resultBlock = z.discriminatedUnion("type", [
  text,
  z.strictObject({
    type: z.literal("search_result"),
    source: z.string(),
    title: z.string(),
    content: z.array(text),
    citations: z.strictObject({ enabled: z.literal(false, { error: "Longrein does not support citations." }) }),
  }),
  refused("image", "an image in a tool's result"),
  refused("document", "a document in a tool's result. Send its text"),
]);
export type ResultBlock = z.infer<typeof resultBlock>;

const message = z.strictObject({ type: z.literal("user.message"), content: z.array(block).min(1).max(MAX_BLOCKS) });
const outcome = refused("user.define_outcome", "outcomes");
const systemMessage = refused("system.message", "system.message");
const mainThread = { session_thread_id: lacking("a session's threads, which belong to multiagent") };

const inputEvent = z.discriminatedUnion("type", [
  message,
  z.strictObject({ type: z.literal("user.interrupt"), ...mainThread }),
  z
    .strictObject({
      type: z.literal("user.tool_confirmation"),
      tool_use_id: idSchema,
      result: z.enum(["allow", "deny"]),
      deny_message: z.string().max(10_000).nullish(),
      ...mainThread,
    })
    .refine(({ result, deny_message }) => result === "deny" || !deny_message, "deny_message goes only with a denial."),
  z.strictObject({
    type: z.literal("user.custom_tool_result"),
    custom_tool_use_id: idSchema,
    content: z.array(resultBlock).max(MAX_BLOCKS).nullish(),
    is_error: z.boolean().nullish(),
    ...mainThread,
  }),
  outcome,
  refused("user.tool_result", "user.tool_result, which belongs to self-hosted environments"),
  systemMessage,
]);
export type InputEvent = z.infer<typeof inputEvent>;

export const sendSchema = z.strictObject({ events: z.array(inputEvent).min(1).max(MAX_EVENTS) });
export const initialEventsSchema = z
  .array(z.discriminatedUnion("type", [message, outcome, systemMessage]))
  .max(MAX_EVENTS);

export const eventQuerySchema = pageParams.extend({
  ...createdParams,
  limit: pageParams.shape.limit.unwrap().default(MAX_MANAGED_PAGE),
  order: z.enum(["asc", "desc"]).default("asc"),
  types: z
    .array(z.string().regex(/^[a-z_.]{1,64}$/, "is not a type of event."))
    .max(100)
    .optional(),
});
export type EventQuery = z.infer<typeof eventQuerySchema>;

export const streamQuerySchema = z.strictObject({
  event_deltas: z.array(z.enum(["agent.message", "agent.thinking"])).optional(),
});
export type Previews = NonNullable<z.infer<typeof streamQuerySchema>["event_deltas"]>;
