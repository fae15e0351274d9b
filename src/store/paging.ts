import { type Expression, type SelectQueryBuilder, type SqlBool, sql } from "kysely";
import { LongreinError } from "../protocol/errors.js";
import type { Page } from "../protocol/paging.js";

/** Makes a page from up to `limit + 1` rows; the extra one only shows that there are more. */
export function toPage<Row, Item>(
  rows: readonly Row[],
  limit: number,
  toItem: (row: Row) => Item,
  cursorOf: (row: Row) => string,
): Page<Item> {
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return { items: rows.slice(0, limit).map(toItem), nextCursor: last === undefined ? null : cursorOf(last) };
}

function badCursor(): LongreinError {
  return new LongreinError("invalid", "invalid_cursor", "The cursor is not a nextCursor that this list gave.");
}

export function numberCursor(cursor: string): number {
  if (!/^\d{1,9}$/.test(cursor)) throw badCursor();
  return Number(cursor);
}

export function timeCursor(time: string, id: string): string {
  return `${time}_${id}`;
}

/** The rows that follow `cursor` in a list ordered by a time and an id, both descending. */
export function beforeCursor(timeColumn: string, idColumn: string, cursor: string): Expression<SqlBool> {
  const [, time, id] = /^([\d:.TZ-]{24})_([\w-]+)$/.exec(cursor) ?? [];
  if (!time) throw badCursor();
  return sql`(${sql.ref(timeColumn)}, ${sql.ref(idColumn)}) < (${time}, ${id})`;
}

/** A page of `query`, ordered by a time and the id. In a join, `table` is the one that has those. */
export async function newestFirst<
  Tables,
  From extends keyof Tables,
  Time extends string,
  Row extends Record<Time | "id", string>,
  Item,
>(
  query: SelectQueryBuilder<Tables, From, Row>,
  time: Time,
  { limit, cursor, table }: { limit: number; cursor?: string; table?: string },
  toItem: (row: Row) => Item,
): Promise<Page<Item>> {
  const [timeColumn, idColumn] = table ? [`${table}.${time}`, `${table}.id`] : [time, "id"];
  const rest = cursor ? query.where(beforeCursor(timeColumn, idColumn, cursor)) : query;
  const ordered = rest.orderBy(sql.ref(timeColumn), "desc").orderBy(sql.ref(idColumn), "desc");
  const rows: Row[] = await ordered.limit(limit + 1).execute();
  return toPage(rows, limit, toItem, (row) => timeCursor(row[time], row.id));
}

/** Ids come from URLs, and Postgres answers a NUL with an error rather than with no rows. */
export function isId(id: string): boolean {
  return /^[\w-]{1,64}$/.test(id);
}
