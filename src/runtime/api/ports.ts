import type { Duplex } from "node:stream";
import { type Page, type PageQuery, pageQuerySchema } from "../../protocol/paging.js";
import { parseRequest } from "../../protocol/parse.js";
import type { ThreadPort } from "../../protocol/threads.js";
import { numberCursor, toPage } from "../../store/paging.js";
import type { Actor } from "../actor.js";
import { mayLoseSight, watchSight } from "../people/sight.js";
import { type PreviewSite, type PreviewTarget, previewOrigin } from "../previews/address.js";
import { cutOn } from "../previews/splice.js";
import { endSignals, threadFor } from "./access.js";
import type { ApiContext } from "./context.js";

export async function listPorts(
  context: ApiContext,
  actor: Actor,
  threadId: string,
  query: PageQuery = {},
  site: PreviewSite = context.previews.site,
): Promise<Page<ThreadPort>> {
  await threadFor(context, actor, "read", threadId);
  const { limit, cursor } = parseRequest(pageQuerySchema, query);
  const after = cursor === undefined ? 0 : numberCursor(cursor);
  const ports = (await context.previews.ports(threadId)).filter((port) => port > after).sort((a, b) => a - b);
  const describe = (port: number): ThreadPort =>
    "url" in site ? { port, url: `${previewOrigin(site.url, { threadId, port })}/` } : { port, url: null, ...site };
  return toPage(ports, limit, describe, String);
}

export async function dialPort(context: ApiContext, actor: Actor, target: PreviewTarget): Promise<Duplex> {
  await threadFor(context, actor, "read", target.threadId);
  const isAnothers = await mayLoseSight(context, actor, target.threadId);
  const connection = await context.previews.dial(target);
  cutOn(connection, endSignals(context, actor, undefined));
  if (isAnothers && !connection.destroyed)
    connection.once(
      "close",
      watchSight(context, actor, target.threadId, () => connection.destroy()),
    );
  return connection;
}
