import { z } from "zod";
import type { Page } from "../../protocol/paging.js";

export const MAX_MANAGED_PAGE = 1000;

export interface ManagedPage<T> {
  data: T[];
  next_page: string | null;
}

export const pageParams = z.strictObject({
  limit: z.coerce.number().int().min(1).max(MAX_MANAGED_PAGE).default(20),
  page: z.string().max(400).optional(),
});

export const archiveParams = pageParams.extend({ include_archived: z.stringbool().default(false) });

/** In the form in which times are stored, so that they compare as text. */
const time = z.iso
  .datetime({ offset: true, error: "expected a time such as 2026-04-01T09:00:00Z." })
  .transform((given) => new Date(given).toISOString())
  .optional();

export const createdParams = {
  "created_at[gt]": time,
  "created_at[gte]": time,
  "created_at[lt]": time,
  "created_at[lte]": time,
};
export type CreatedRange = z.infer<z.ZodObject<typeof createdParams>>;

export function managedPage<Item>(page: Page<Item>): ManagedPage<Item> {
  return { data: page.items, next_page: page.nextCursor };
}
