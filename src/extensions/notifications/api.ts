import { randomUUID } from "node:crypto";
import { LongreinError, messageOf } from "../../protocol/errors.js";
import {
  channelPatchSchema,
  channelRequestSchema,
  type NotificationChannel,
  type NotificationsApi,
} from "../../protocol/notifications.js";
import { parseRequest } from "../../protocol/parse.js";
import { type Actor, requireScope } from "../../runtime/actor.js";
import type { Context } from "../../runtime/context.js";
import { now } from "../../store/schema.js";
import { checkTarget } from "./addresses.js";
import { holderOf } from "./holders.js";
import type { Sender } from "./sender.js";
import {
  type Channel,
  channelsOf,
  deleteChannel,
  findChannel,
  type Holder,
  insertChannel,
  updateChannel,
} from "./store.js";

declare module "../../runtime/core.js" {
  interface ExtensionApis {
    notifications: NotificationsApi;
  }
}

const MAX_CHANNELS = 20;
const NAMES = { push: "A browser", slack: "Slack", ntfy: "ntfy" };
const TEST = { title: "Longrein can reach you", body: "This is a test.", link: "#/notifications", tag: "test" };

function shown({ id, target: { kind, name, url }, choices, failure, created_at }: Channel): NotificationChannel {
  const { host } = new URL(url);
  return { channelId: id, kind, name: name ?? NAMES[kind], host, ...choices, failure, createdAt: created_at };
}

export function notificationsApi(context: Context, actor: Actor, sender: Sender): NotificationsApi {
  const { store, settings } = context;

  function me(): Promise<Holder> {
    requireScope(actor, "read");
    return holderOf(context, actor);
  }

  async function mine(channelId: string): Promise<Channel> {
    const { holder } = await me();
    const channel = await findChannel(store.db, channelId);
    if (channel?.holder === holder) return channel;
    throw new LongreinError(
      "not_found",
      "channel_not_found",
      `You have no channel ${String(channelId).slice(0, 100)}.`,
    );
  }

  return {
    list: async () => ({ items: (await channelsOf(store.db, (await me()).holder)).map(shown), nextCursor: null }),
    async add(input) {
      const holder = await me();
      const { events = ["needs_you", "failed"], about = "mine", ...target } = parseRequest(channelRequestSchema, input);
      checkTarget(settings, target, actor.tenant !== undefined);
      const choices = { events: [...new Set(events)], about };
      const channel = { id: randomUUID(), ...holder, target, choices, failure: null, created_at: now() };
      await store.transaction(async (trx) => {
        const earlier = await channelsOf(trx, holder.holder);
        const same = earlier.find((each) => each.target.url === target.url);
        if (same) await deleteChannel(trx, same.id);
        else if (earlier.length >= MAX_CHANNELS)
          throw new LongreinError(
            "conflict",
            "too_many_channels",
            `You have ${MAX_CHANNELS} channels. Remove one first.`,
          );
        await insertChannel(trx, channel);
      });
      return shown(channel);
    },
    async update(channelId, patch) {
      const channel = await mine(channelId);
      const { events = channel.choices.events, about = channel.choices.about } = parseRequest(
        channelPatchSchema,
        patch,
      );
      const choices = { events: [...new Set(events)], about };
      await updateChannel(store.db, channel.id, { choices: JSON.stringify(choices) });
      return shown({ ...channel, choices });
    },
    remove: async (channelId) => deleteChannel(store.db, (await mine(channelId)).id),
    async test(channelId) {
      const channel = await mine(channelId);
      await sender.post(channel, TEST, false).catch((cause: unknown) => {
        const message = `${shown(channel).host} did not take the message: ${messageOf(cause).replace(/\.$/, "")}. Check the address, or add the channel again.`;
        throw new LongreinError("conflict", "notification_failed", message, { cause });
      });
    },
    async pushKey() {
      requireScope(actor, "read");
      const { publicKey } = await (await import("./services.js")).pushKeysOf(context);
      return { publicKey };
    },
  };
}
