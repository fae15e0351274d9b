import { type Client, createClient } from "../client/index.js";
import type { Page, PageQuery } from "../protocol/paging.js";
import { ADMIN } from "../runtime/actor.js";
import { loadSettings } from "../runtime/settings/index.js";
import { findServer } from "../server/discovery.js";
import { everyItem } from "../util/pages.js";
import { reportError } from "./terminal/output.js";

type Access = Pick<Client, "tokens" | "sessions" | "people" | "tenants" | "users" | "usage">;

/** A running server is asked first, since it knows its own database, agents and root whatever this shell has set. */
export async function asAdmin(config: string | undefined, use: (api: Access) => Promise<void>): Promise<void> {
  const settings = loadSettings({ config });
  const server = await findServer(settings);
  if (server) return use(createClient({ baseUrl: server.url, token: server.token }));

  const { openCore } = await import("../runtime/open-core.js");
  const core = await openCore(settings, { worker: false, longLived: false, onError: reportError });
  await use(core.as(ADMIN)).finally(() => core.close());
}

export async function allOf<T>(list: (page: PageQuery) => Promise<Page<T>>): Promise<T[]> {
  const all: T[] = [];
  for await (const item of everyItem(list)) all.push(item);
  return all;
}
