import { WayOut } from "../../network/way-out.js";
import { messageOf } from "../../protocol/errors.js";
import type { PushMessage } from "../../protocol/notifications.js";
import type { Context } from "../../runtime/context.js";
import { Declined, isRunAtRest, type Outbox, waitAfter } from "../../runtime/outbox.js";
import { fromJson } from "../../store/schema.js";
import { actorOfHolder } from "./holders.js";
import { type News, newsOf } from "./news.js";
import {
  addNotice,
  type Channel,
  channelsAround,
  deleteChannel,
  dueNotices,
  findChannel,
  NOTICES,
  type Notice,
  updateChannel,
} from "./store.js";

/** The wait after each failed try. News that is hours old is not worth sending. */
const RETRY_SECONDS = [1, 5, 30, 300, 1800];
const LOOK_AT_FLOW_MS = 2000;
const READ_AT_ONCE = 100;

/** Turns each notice into one for every channel that should hear of it, and sends those. */
export class Sender implements Outbox<Notice> {
  readonly table = NOTICES;
  readonly isCause = isRunAtRest;
  readonly #wayOut: WayOut;

  constructor(private readonly context: Context) {
    this.#wayOut = new WayOut(context.settings.env);
  }

  /** One that has no channel yet is addressed here, and what comes of it is due at once. */
  async due(limit: number): Promise<Notice[]> {
    const { store, onError } = this.context;
    const due = await dueNotices(store.db, READ_AT_ONCE);
    const unaddressed = due.filter(({ channel_id }) => channel_id === null);
    for (const notice of unaddressed) {
      await this.#address(notice).catch(async (error: unknown) => {
        onError(error, {});
        const attempts = notice.attempts + 1;
        const waitMs = waitAfter(RETRY_SECONDS, attempts, error);
        await (waitMs ? NOTICES.reschedule(store.db, notice, attempts, waitMs) : NOTICES.take(store.db, notice));
      });
    }
    const addressed = unaddressed.length > 0 ? await dueNotices(store.db, READ_AT_ONCE) : due;
    return addressed.filter(({ channel_id }) => channel_id !== null).slice(0, limit);
  }

  /** Each try asks anew, since the approval may have been answered, or the right to see it lost. */
  async send({ channel_id, subject, attempts }: Notice): Promise<number | undefined> {
    const channel = await findChannel(this.context.store.db, channel_id ?? "");
    const news = await newsOf(this.context, fromJson(subject));
    if (!channel || typeof news !== "object" || !(await this.#hears(channel, news))) return undefined;
    return this.post(channel, news.message, news.event === "needs_you").then(
      () => undefined,
      (error: unknown) => (isLasting(error) ? undefined : waitAfter(RETRY_SECONDS, attempts, error)),
    );
  }

  /** Throws if it does not arrive, and notes on the channel how it went. */
  async post({ id, target, failure }: Channel, message: PushMessage, isUrgent: boolean): Promise<void> {
    const { db } = this.context.store;
    const { post } = await import("./services.js");
    try {
      await post(this.context, this.#wayOut, target, { ...message, isUrgent });
    } catch (error) {
      // So a push service says that the browser has ended its subscription.
      const isGone = target.kind === "push" && error instanceof Declined && [404, 410].includes(error.status);
      await (isGone ? deleteChannel(db, id) : updateChannel(db, id, { failure: messageOf(error) }));
      throw error;
    }
    if (failure !== null) await updateChannel(db, id, { failure: null });
  }

  close(): void {
    this.#wayOut.close();
  }

  async #hears(channel: Channel, news: News): Promise<boolean> {
    const actor = channel.choices.events.includes(news.event) && (await actorOfHolder(this.context, channel));
    return actor ? news.isFor(actor, channel.choices.about) : false;
  }

  async #address(notice: Notice): Promise<void> {
    const { store } = this.context;
    const news = await newsOf(this.context, fromJson(notice.subject));
    if (news === "later") return void (await NOTICES.reschedule(store.db, notice, notice.attempts, LOOK_AT_FLOW_MS));
    const hearers: string[] = [];
    for (const channel of news ? await channelsAround(store.db, news.tenant) : [])
      if (news && (await this.#hears(channel, news))) hearers.push(channel.id);
    await store.transaction(async (trx) => {
      if (!(await NOTICES.take(trx, notice))) return;
      for (const id of hearers)
        await addNotice(trx, { id: `${notice.id} ${id}`, channel_id: id, subject: notice.subject });
    });
  }
}

function isLasting(error: unknown): boolean {
  return error instanceof Declined && error.status < 500 && ![408, 429].includes(error.status);
}
