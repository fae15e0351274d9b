import { type Expression, type SqlBool, sql } from "kysely";
import type { Metadata } from "../protocol/metadata.js";
import { fromJson } from "./schema.js";

/** JSON with a line for each pair. No string in it holds a line break, so plain text search finds a pair exactly. */
export function metadataColumn(metadata: Metadata = {}): string | null {
  return Object.keys(metadata).length === 0 ? null : JSON.stringify(metadata, null, 1);
}

export function metadataIn(column: string | null | undefined): Metadata {
  return column ? fromJson(column) : {};
}

export function hasMetadata(column: string, wanted: Metadata = {}): Expression<SqlBool> {
  const stored = sql.ref(column);
  const tests = Object.entries(wanted).map(([key, value]) => {
    // Not `like`, which ignores letter case on SQLite.
    return sql`replace(${stored}, ${`\n ${JSON.stringify(key)}: ${JSON.stringify(value)}`}, '') <> ${stored}`;
  });
  return sql`(${sql.join([sql`1 = 1`, ...tests], sql` and `)})`;
}
