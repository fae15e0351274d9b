// What `longrein notify` does.
import { withRecords } from "../../cli/connect.js";
import { usageError } from "../../cli/exit.js";
import { note, print, printJson } from "../../cli/terminal/output.js";
import { printable } from "../../cli/terminal/text.js";
import type { LongreinApi } from "../../protocol/api.js";
import { LongreinError } from "../../protocol/errors.js";
import type { NotificationChannel, NotificationEvent, NotificationsApi } from "../../protocol/notifications.js";

export interface Options {
  config?: string;
  json?: boolean;
}

export interface AddOptions extends Options {
  on?: NotificationEvent[];
  all?: boolean;
  tokenEnv?: string;
  consoleUrl?: string;
}

function notificationsIn({ notifications }: LongreinApi & { notifications?: NotificationsApi }): NotificationsApi {
  if (notifications) return notifications;
  throw new LongreinError("conflict", "route_missing", "This build of Longrein has no notifications.");
}

function using<T>({ config }: Options, use: (api: NotificationsApi) => Promise<T>): Promise<T> {
  return withRecords(config, ({ api }) => use(notificationsIn(api)));
}

function show(channel: NotificationChannel, { json }: Options): void {
  const { channelId, name, host, events, about, failure } = channel;
  const parts = [channelId, `${name} (${host})`, `${events.join(", ") || "nothing"} of ${about}`];
  if (json) printJson(channel);
  else print(printable([...parts, ...(failure ? [`failing: ${failure}`] : [])].join("  ")));
}

export async function list(options: Options): Promise<void> {
  const { items } = await using(options, (api) => api.list());
  for (const channel of items) show(channel, options);
  if (items.length === 0) note('You have no channels. Add one with "longrein notify add", or in the console.');
}

export async function add(kind: "slack" | "ntfy", url: string, options: AddOptions): Promise<void> {
  const { on: events, all, tokenEnv, consoleUrl } = options;
  const token = tokenEnv && process.env[tokenEnv];
  if (tokenEnv && kind !== "ntfy") throw usageError("--token-env is for ntfy. Slack's address is its secret.");
  if (tokenEnv && !token) throw usageError(`${tokenEnv} is not set. Set it to the access token.`);
  const common = { url, events, about: all ? "all" : "mine", consoleUrl } as const;
  await using(options, async (api) => {
    const channel = await api.add(kind === "ntfy" ? { kind, token, ...common } : { kind, ...common });
    show(channel, options);
    await api.test(channel.channelId);
  });
}

export async function test(channelId: string, options: Options): Promise<void> {
  await using(options, (api) => api.test(channelId));
  note("The message was taken.");
}

export function remove(channelId: string, options: Options): Promise<void> {
  return using(options, (api) => api.remove(channelId));
}
