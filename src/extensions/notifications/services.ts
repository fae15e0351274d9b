// How each kind of channel takes a message.
import { Readable } from "node:stream";
import { generateRequestDetails, generateVAPIDKeys } from "web-push";
import type { Outgoing, WayOut } from "../../network/way-out.js";
import type { ChannelRequest, PushMessage } from "../../protocol/notifications.js";
import type { Context } from "../../runtime/context.js";
import { requireTaken, SEND_TIMEOUT_MS } from "../../runtime/outbox.js";
import { isListedAsPrivate } from "./addresses.js";
import { type PushKeys, pushKeysIn } from "./store.js";

const PUSH_LIFE_SECONDS = 86_400;
/** Push services want a contact, and Apple's refuses one that is on this machine. */
const NO_CONTACT = "mailto:longrein@example.org";
const JSON_TYPE = { "content-type": "application/json" };

type Letter = PushMessage & { isUrgent: boolean };
type Post = { url: URL } & Pick<Outgoing, "headers" | "body">;
type Target<Kind> = Extract<ChannelRequest, { kind: Kind }>;

export function pushKeysOf({ store }: Context): Promise<PushKeys> {
  return pushKeysIn(store.db, generateVAPIDKeys);
}

function linkIn({ consoleUrl }: ChannelRequest, { link }: Letter): string | undefined {
  return consoleUrl && new URL(link, consoleUrl).href;
}

function forBrowser({ url, keys, consoleUrl }: Target<"push">, { isUrgent, ...message }: Letter, own: PushKeys): Post {
  const subject = consoleUrl?.startsWith("https:") ? new URL(consoleUrl).origin : NO_CONTACT;
  const { headers, body } = generateRequestDetails({ endpoint: url, keys }, JSON.stringify(message), {
    vapidDetails: { subject, ...own },
    TTL: PUSH_LIFE_SECONDS,
    urgency: isUrgent ? "high" : "normal",
  });
  return { url: new URL(url), headers, body: Readable.from([body]) };
}

function forSlack(target: Target<"slack">, letter: Letter): Post {
  const escaped = (text: string): string => text.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");
  const link = linkIn(target, letter);
  const text = escaped(`${letter.title}\n${letter.body}`);
  const blocks = [
    { type: "section", text: { type: "plain_text", text, emoji: false } },
    ...(link ? [{ type: "section", text: { type: "mrkdwn", text: `<${escaped(link)}|Open in Longrein>` } }] : []),
  ];
  return { url: new URL(target.url), headers: JSON_TYPE, body: JSON.stringify({ text, blocks, unfurl_links: false }) };
}

/** As JSON, which goes to the server's root: a header could not hold every title. */
function forNtfy(target: Target<"ntfy">, letter: Letter): Post {
  const topicUrl = target.url.replace(/\/$/, "");
  const { title, body: message, isUrgent } = letter;
  const fields = { topic: topicUrl.split("/").at(-1), title, message, click: linkIn(target, letter) };
  return {
    url: new URL(".", topicUrl),
    headers: { ...JSON_TYPE, ...(target.token && { authorization: `Bearer ${target.token}` }) },
    body: JSON.stringify({ ...fields, priority: isUrgent ? 4 : 3 }),
  };
}

async function postFor(context: Context, target: ChannelRequest, letter: Letter): Promise<Post> {
  if (target.kind === "push") return forBrowser(target, letter, await pushKeysOf(context));
  return target.kind === "slack" ? forSlack(target, letter) : forNtfy(target, letter);
}

/** Throws unless the service takes it. */
export async function post(context: Context, wayOut: WayOut, target: ChannelRequest, letter: Letter): Promise<void> {
  const { url, headers, body } = await postFor(context, target, letter);
  const answer = await wayOut.open(url, {
    method: "POST",
    headers: { ...headers, "user-agent": "longrein" },
    body,
    publicOnly: !isListedAsPrivate(context.settings, url),
    signal: AbortSignal.timeout(SEND_TIMEOUT_MS),
  });
  requireTaken(answer);
}
