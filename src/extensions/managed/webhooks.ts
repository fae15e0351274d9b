import type { BetaWebhookEvent, BetaWebhookEventData } from "@anthropic-ai/sdk/resources/beta/webhooks";
import type { MANAGED_WEBHOOK_EVENTS } from "../../protocol/webhooks.js";
import type { Context } from "../../runtime/context.js";
import { type Db, now } from "../../store/schema.js";
import { findThread } from "../../store/threads.js";
import type { Placed, SessionEvent } from "./events/timeline.js";
import { newId, sessionIdOf } from "./ids.js";

type NewsType = (typeof MANAGED_WEBHOOK_EVENTS)[number];

/** What happened, and the ids that say to what. */
export type News<Data = BetaWebhookEventData> = Data extends { type: NewsType }
  ? Omit<Data, "organization_id" | "workspace_id">
  : never;
type SessionNewsType = Extract<NewsType, `session.${string}`>;

/** Tells the webhooks that list its type. The API's workspace is a tenant here. */
export async function announce(
  { hooks }: Context,
  db: Db,
  tenant: string | null | undefined,
  news: News,
  at = now(),
): Promise<void> {
  const data = { ...news, organization_id: "longrein", workspace_id: tenant ?? "" };
  const event: BetaWebhookEvent = { type: "event", id: newId("whe"), created_at: at, data };
  for (const write of hooks.flatMap((each) => each.onNews?.(news.type, event) ?? [])) await write(db);
}

export function sessionNews(type: SessionNewsType, threadId: string): News {
  const id = sessionIdOf(threadId);
  return { type, id, session_id: id };
}

function typesOf(event: SessionEvent): SessionNewsType[] {
  switch (event.type) {
    case "session.status_running":
      return ["session.status_run_started"];
    case "session.status_idle":
      if (event.stop_reason.type === "requires_action") return ["session.status_idled", "session.requires_action"];
      if (event.stop_reason.type === "budget_reached") return ["session.status_idled", "session.budget_reached"];
      return ["session.status_idled"];
    case "session.status_terminated":
      return [event.type, "session.archived"];
    case "session.status_rescheduled":
    case "session.updated":
      return [event.type];
    default:
      return [];
  }
}

/** In the transaction that stores the events, so that a receiver who asks finds them. */
export async function announceEvents(
  context: Context,
  trx: Db,
  threadId: string,
  added: readonly Placed[],
): Promise<void> {
  const all = added.flatMap(({ event, at }) => typesOf(event).map((type) => ({ type, at })));
  const thread = all.length > 0 ? await findThread(trx, threadId) : undefined;
  for (const { type, at } of all) await announce(context, trx, thread?.tenant, sessionNews(type, threadId), at);
}
