import { z } from "zod";
import type { Page } from "./paging.js";

const eventsSchema = z.array(z.enum(["needs_you", "finished", "failed"])).max(3);
export type NotificationEvent = z.infer<typeof eventsSchema>[number];

const aboutSchema = z
  .enum(["mine", "all"])
  .describe("`mine`: your own runs, and approvals that are left to you. `all`: every one that you may see or answer.");

const url = z.url({ protocol: /^https?$/, error: "expected an https:// address." }).max(2000);
const base64Url = (characters: number): z.ZodString =>
  z.string().regex(new RegExp(`^[\\w-]{${characters}}=*$`), "is not as a browser's subscription gives it.");

const choices = { events: eventsSchema.optional(), about: aboutSchema.optional() };
const common = {
  ...choices,
  name: z.string().trim().min(1).max(100).optional(),
  consoleUrl: url.optional().describe("Where the console is, for links. By default it follows from this request."),
};

export const channelRequestSchema = z.discriminatedUnion("kind", [
  z.strictObject({
    kind: z.literal("push"),
    url: url.describe("The subscription's endpoint."),
    keys: z.strictObject({ p256dh: base64Url(87), auth: base64Url(22) }),
    ...common,
  }),
  z.strictObject({ kind: z.literal("slack"), url: url.describe("An incoming webhook."), ...common }),
  z.strictObject({
    kind: z.literal("ntfy"),
    url: url.regex(/^https?:\/\/[^?#]+\/[\w-]{1,64}\/?$/i, "must end with the topic's name.").describe("The topic."),
    token: z
      .string()
      .trim()
      .regex(/^[!-~]{1,500}$/, "is not an access token.")
      .optional(),
    ...common,
  }),
]);
export type ChannelRequest = z.infer<typeof channelRequestSchema>;

export const channelPatchSchema = z.strictObject(choices);
export type ChannelPatch = z.infer<typeof channelPatchSchema>;

export const channelSchema = z.object({
  channelId: z.string(),
  kind: z.enum(["push", "slack", "ntfy"]),
  name: z.string(),
  host: z.string().describe("The rest of its address is a secret, and is not shown again."),
  events: eventsSchema,
  about: aboutSchema,
  failure: z.string().nullable().describe("Why the last message did not arrive, if it did not."),
  createdAt: z.string(),
});
export type NotificationChannel = z.infer<typeof channelSchema>;

export const pushKeySchema = z.object({ publicKey: z.string() });

/** What a browser is sent, encrypted. */
export interface PushMessage {
  title: string;
  body: string;
  /** The screen that it opens, such as `#/approvals/ID`. */
  link: string;
  /** A later message with the same tag takes its place. */
  tag: string;
}

/** Where the caller hears of work. Each person and token has channels of their own, and sees no other's. */
export interface NotificationsApi {
  list(): Promise<Page<NotificationChannel>>;
  /** By default for `needs_you` and `failed`. Adding an address again replaces its channel. */
  add(request: ChannelRequest): Promise<NotificationChannel>;
  update(channelId: string, patch: ChannelPatch): Promise<NotificationChannel>;
  remove(channelId: string): Promise<void>;
  /** Sends a message now. Rejects with `notification_failed` if it does not arrive. */
  test(channelId: string): Promise<void>;
  /** What a browser subscribes with. */
  pushKey(): Promise<z.infer<typeof pushKeySchema>>;
}
