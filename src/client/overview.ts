import type { LongreinApi } from "../protocol/api.js";
import type { Activity } from "../protocol/overview.js";
import type { Http } from "./http.js";
import { type FollowOptions, readMessages, reconnecting } from "./stream.js";

export interface OverviewClient extends Pick<LongreinApi, "policy" | "usage" | "info"> {
  /** Never ends by itself. Each connection begins with `resync`: read the lists again then. */
  activity(options?: FollowOptions): AsyncIterable<Activity>;
}

export function overviewClient(http: Http): OverviewClient {
  return {
    policy: { check: (json) => http.json("POST", "/policy/check", { json }) },
    usage: (query) => http.json("GET", "/usage", { query }),
    info: () => http.json("GET", "/info"),
    activity: (options = {}) =>
      reconnecting(http, options, async function* (onOpen) {
        yield* readMessages<Activity>(http, "GET", "/events", { signal: options.signal, onOpen });
        return false;
      }),
  };
}
