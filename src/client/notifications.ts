import type { NotificationsApi } from "../protocol/notifications.js";
import { type Http, path } from "./http.js";

export function notificationsClient(http: Http): NotificationsApi {
  return {
    list: () => http.json("GET", "/notifications/channels"),
    add: (json) => http.json("POST", "/notifications/channels", { json }),
    update: async (id, json) => http.json("PATCH", path`/notifications/channels/${id}`, { json }),
    remove: async (id) => void (await http.send("DELETE", path`/notifications/channels/${id}`)),
    test: async (id) => void (await http.send("POST", path`/notifications/channels/${id}/test`)),
    pushKey: () => http.json("GET", "/notifications/push-key"),
  };
}
