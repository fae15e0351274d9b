import { randomUUID } from "node:crypto";
import type { Kysely, SelectQueryBuilder } from "kysely";
import type { AgentFields } from "../protocol/agents.js";
import type { EnvironmentFields } from "../protocol/environments.js";
import type { Page } from "../protocol/paging.js";
import { newestFirst, numberCursor, toPage } from "./paging.js";
import { type Db, fromJson, now, type Tables } from "./schema.js";

interface DefinitionsTable {
  id: string;
  /** Empty for the operator's, since a unique index holds any number of nulls. */
  tenant: string;
  kind: string;
  /** The name in lower case, so that no two differ only in their case. */
  key: string;
  name: string;
  /** The latest. */
  version: number;
  created_at: string;
  archived_at: string | null;
}

interface VersionsTable {
  id: string;
  version: number;
  fields: string;
  updated_at: string;
  updated_by: string;
}

type OwnTables = { definitions: DefinitionsTable; definition_versions: VersionsTable };
type WithDefinitions = Tables & OwnTables;
type Row = Pick<DefinitionsTable, "id" | "name" | "created_at" | "archived_at"> & Omit<VersionsTable, "id">;

export interface FieldsOf {
  agent: AgentFields;
  environment: EnvironmentFields;
}
export type DefinitionKind = keyof FieldsOf;

export interface Definition<Fields> {
  name: string;
  version: number;
  createdAt: string;
  updatedAt: string;
  updatedBy: string;
  archivedAt: string | null;
  definition: Fields;
}

function toDefinition<Fields>(row: Row): Definition<Fields> {
  return {
    name: row.name,
    version: row.version,
    createdAt: row.created_at,
    updatedAt: row.updated_at,
    updatedBy: row.updated_by,
    archivedAt: row.archived_at,
    definition: fromJson<Fields>(row.fields),
  };
}

/** One tenant's stored agents, or its environments. A version never changes once it is written. */
export class Definitions<Kind extends DefinitionKind> {
  readonly #db: Kysely<WithDefinitions>;
  readonly #own: Pick<DefinitionsTable, "tenant" | "kind">;

  constructor(db: Db, kind: Kind, tenant: string | null | undefined) {
    this.#db = db.withTables<OwnTables>();
    this.#own = { tenant: tenant ?? "", kind };
  }

  /** The latest version, unless one is named. */
  async find(name: string, version?: number): Promise<Definition<FieldsOf[Kind]> | undefined> {
    const row = await this.#rows(version ?? "latest", [name]).executeTakeFirst();
    return row && toDefinition(row);
  }

  async list(filter: {
    limit: number;
    cursor?: string;
    includeArchived?: boolean;
    names?: readonly string[];
  }): Promise<Page<Definition<FieldsOf[Kind]>>> {
    let query = this.#rows("latest", filter.names);
    if (!filter.includeArchived) query = query.where("archived_at", "is", null);
    return newestFirst(query, "created_at", { ...filter, table: "definitions" }, toDefinition<FieldsOf[Kind]>);
  }

  async versions(name: string, page: { limit: number; cursor?: string }): Promise<Page<Definition<FieldsOf[Kind]>>> {
    let query = this.#rows("all", [name]);
    if (page.cursor) query = query.where("definition_versions.version", "<", numberCursor(page.cursor));
    const rows = await query
      .orderBy("definition_versions.version", "desc")
      .limit(page.limit + 1)
      .execute();
    return toPage(rows, page.limit, toDefinition<FieldsOf[Kind]>, (row) => String(row.version));
  }

  /** Of those that are not archived. */
  async count(): Promise<number> {
    const own = this.#db.selectFrom("definitions").where((row) => row.and({ ...this.#own, archived_at: null }));
    return Number((await own.select((row) => row.fn.countAll().as("count")).executeTakeFirstOrThrow()).count);
  }

  /** In a transaction. False if the name is taken. */
  async insert(name: string, fields: FieldsOf[Kind], by: string): Promise<boolean> {
    const at = now();
    const head = await this.#db
      .insertInto("definitions")
      .values({ ...this.#own, id: randomUUID(), key: name.toLowerCase(), name, version: 1, created_at: at })
      .onConflict((conflict) => conflict.columns(["tenant", "kind", "key"]).doNothing())
      .returning(["id", "version"])
      .executeTakeFirst();
    if (head) await this.#write(head, fields, by, at);
    return head !== undefined;
  }

  /** In a transaction. Undefined if it has gone, is archived, or is past `after`. Otherwise the new version's number. */
  async addVersion(name: string, fields: FieldsOf[Kind], by: string, after?: number): Promise<number | undefined> {
    const head = await this.#db
      .updateTable("definitions")
      .set((row) => ({ version: row("version", "+", 1) }))
      .where((row) => row.and({ ...this.#own, name, archived_at: null, version: after }))
      .returning(["id", "version"])
      .executeTakeFirst();
    if (head) await this.#write(head, fields, by, now());
    return head?.version;
  }

  async archive(name: string): Promise<void> {
    await this.#db
      .updateTable("definitions")
      .set({ archived_at: now() })
      .where((row) => row.and({ ...this.#own, name, archived_at: null }))
      .execute();
  }

  async delete(name: string): Promise<void> {
    await this.#db
      .deleteFrom("definitions")
      .where((row) => row.and({ ...this.#own, name }))
      .execute();
  }

  async #write(head: { id: string; version: number }, fields: FieldsOf[Kind], by: string, at: string): Promise<void> {
    const version = { ...head, fields: JSON.stringify(fields), updated_at: at, updated_by: by };
    await this.#db.insertInto("definition_versions").values(version).execute();
  }

  #rows(
    version: number | "latest" | "all",
    names: readonly string[] | undefined,
  ): SelectQueryBuilder<WithDefinitions, "definitions" | "definition_versions", Row> {
    let query = this.#db
      .selectFrom("definitions")
      .innerJoin("definition_versions", "definition_versions.id", "definitions.id")
      .select(["definitions.id", "name", "created_at", "archived_at"])
      .select(["definition_versions.version", "fields", "updated_at", "updated_by"])
      .where((row) => row.and(this.#own));
    if (names) {
      const wanted = ["", ...names.filter((name) => !name.includes("\0"))];
      const keys = wanted.map((name) => name.toLowerCase());
      query = query.where("key", "in", keys).where("name", "in", wanted);
    }
    if (version === "latest") return query.whereRef("definition_versions.version", "=", "definitions.version");
    return version === "all" ? query : query.where("definition_versions.version", "=", version);
  }
}
