import { MAX_PAGE_SIZE, type Page } from "../../../protocol/paging.js";

/** The runtime's pages are shorter than the API's may be. `next_page` leads to the rest. */
export function runtimePage({ limit, page }: { limit: number; page?: string }): { limit: number; cursor?: string } {
  return { limit: Math.min(limit, MAX_PAGE_SIZE), cursor: page };
}

/** Of a list that is at hand whole, after the item whose id is `page`. */
export function pageOfAll<Item extends { id: string }>(
  all: readonly Item[],
  { limit, page }: { limit: number; page?: string },
): Page<Item> {
  const start = page === undefined ? 0 : all.findIndex(({ id }) => id === page) + 1;
  const items = all.slice(start, start + limit);
  return { items, nextCursor: start + limit < all.length ? (items.at(-1)?.id ?? null) : null };
}

/** For what comes from the settings, and was made at no time. */
export const NO_TIME = new Date(0).toISOString();
