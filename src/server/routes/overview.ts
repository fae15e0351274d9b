import {
  type Activity,
  activitySchema,
  infoSchema,
  policyQuestionSchema,
  usageQuerySchema,
  usageRowSchema,
} from "../../protocol/overview.js";
import { pageOf } from "../../protocol/paging.js";
import { verdictSchema } from "../../protocol/tiers.js";
import type { Door } from "../door.js";
import { route } from "../route.js";
import { dataMessage, started } from "../streams.js";

export function overviewRoutes(door: Door): void {
  route(
    door,
    { id: "getInfo", method: "get", path: "/info", summary: "Describe the server and the caller", answer: infoSchema },
    ({ api }) => api.info(),
  );
  route(
    door,
    {
      id: "getUsage",
      method: "get",
      path: "/usage",
      summary: "Add up tokens and cost by day, agent or thread",
      query: usageQuerySchema,
      answer: pageOf(usageRowSchema),
    },
    ({ api, query }) => api.usage(query()),
  );
  route(
    door,
    {
      id: "checkPolicy",
      method: "post",
      path: "/policy/check",
      summary: "Judge a tool call without running it",
      body: policyQuestionSchema,
      answer: verdictSchema,
    },
    async ({ api, body }) => api.policy.check(await body()),
  );
  route(
    door,
    {
      id: "streamActivity",
      method: "get",
      path: "/events",
      summary: "Follow status changes and approvals across threads",
      streams: { "text/event-stream": activitySchema.meta({ id: "Activity" }) },
    },
    ({ api, response }) => door.streams.events(response, (signal) => started(messages(api.activity({ signal })))),
  );
}

async function* messages(activity: AsyncIterable<Activity>): AsyncGenerator<string> {
  for await (const each of activity) yield dataMessage(each);
}
