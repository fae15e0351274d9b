import {
  channelPatchSchema,
  channelRequestSchema,
  channelSchema,
  pushKeySchema,
} from "../../protocol/notifications.js";
import { pageOf } from "../../protocol/paging.js";
import { isOverTls } from "../../server/cookies.js";
import type { Door } from "../../server/door.js";
import { route } from "../../server/route.js";

const channel = channelSchema.meta({ id: "NotificationChannel" });
const ALL = "/notifications/channels";
const ONE = `${ALL}/{id}`;

export function routes(door: Door): void {
  route(
    door,
    { id: "listChannels", method: "get", path: ALL, summary: "List where you are notified", answer: pageOf(channel) },
    ({ api }) => api.notifications.list(),
  );
  route(
    door,
    {
      id: "addChannel",
      method: "post",
      path: ALL,
      summary: "Be notified in a browser, Slack or ntfy",
      body: channelRequestSchema,
      status: 201,
      answer: channel,
    },
    async ({ api, body, request: { headers } }) => {
      const scheme = isOverTls(headers) ? "https" : "http";
      return api.notifications.add({ consoleUrl: `${scheme}://${headers.host}/ui/`, ...(await body()) });
    },
  );
  route(
    door,
    {
      id: "updateChannel",
      method: "patch",
      path: ONE,
      summary: "Choose what a channel gets",
      body: channelPatchSchema,
      answer: channel,
    },
    async ({ api, param, body }) => api.notifications.update(param("id"), await body()),
  );
  route(door, { id: "removeChannel", method: "delete", path: ONE, summary: "Remove a channel" }, ({ api, param }) =>
    api.notifications.remove(param("id")),
  );
  route(
    door,
    { id: "testChannel", method: "post", path: `${ONE}/test`, summary: "Send a channel a message now" },
    ({ api, param }) => api.notifications.test(param("id")),
  );
  route(
    door,
    {
      id: "getPushKey",
      method: "get",
      path: "/notifications/push-key",
      summary: "Read the key that a browser subscribes with",
      answer: pushKeySchema,
    },
    ({ api }) => api.notifications.pushKey(),
  );
}
