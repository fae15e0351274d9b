import { type Kysely, type SelectQueryBuilder, sql } from "kysely";
import { LongreinError } from "../../../protocol/errors.js";
import type { Page } from "../../../protocol/paging.js";
import { type Actor, fullName } from "../../../runtime/actor.js";
import { isId, newestFirst, timeCursor } from "../../../store/paging.js";
import { type Db, fromJson, now } from "../../../store/schema.js";
import { seesEveryThread } from "../../../store/visibility.js";
import { invalid, newId } from "../ids.js";
import { type ManagedTables, tables, type UploadRow } from "./tables.js";

const PART_BYTES = 768 * 1024;
const MAX_GIB_PER_TENANT = 10;
const MAX_UPLOADS_PER_TENANT = 100_000;
/** After this, what a killed process left half stored is deleted. */
const STORING_MS = 3_600_000;

export interface DetailsOf {
  file: { filename: string; mimeType: string };
  skill: { displayName: string };
  skillver: { name: string; description: string };
}
type Kind = keyof DetailsOf;

export interface Upload<K extends Kind> extends Omit<UploadRow, "details"> {
  details: DetailsOf[K];
}

function toUpload<K extends Kind>(row: UploadRow): Upload<K> {
  return { ...row, details: fromJson<DetailsOf[K]>(row.details) };
}

/** One tenant's files or skills. They belong to no thread, so a token that sees only some threads sees only its own files. */
export class Uploads<K extends Kind> {
  readonly #db: Kysely<ManagedTables>;
  readonly #tenant: string;

  constructor(
    db: Db,
    private readonly kind: K,
    private readonly actor: Actor,
  ) {
    this.#db = tables(db);
    this.#tenant = actor.tenant ?? "";
  }

  async find(id: string): Promise<Upload<K> | undefined> {
    const row = isId(id) ? await this.#rows().where("id", "=", id).executeTakeFirst() : undefined;
    return row && toUpload(row);
  }

  /** The newest first. */
  async list(filter: { limit: number; page?: string; parentId?: string }): Promise<Page<Upload<K>>> {
    let query = this.#rows();
    if (filter.parentId) query = query.where("parent_id", "=", filter.parentId);
    return newestFirst(query, "created_at", { limit: filter.limit, cursor: filter.page }, toUpload<K>);
  }

  /** Each part is a statement of its own, so that a large file keeps no other writer waiting. */
  async add(
    details: DetailsOf[K],
    bytes: Buffer,
    { parentId, expiresInSeconds }: { parentId?: string; expiresInSeconds?: number } = {},
  ): Promise<Upload<K>> {
    await this.#requireRoom(bytes.length);
    const after = (ms: number): string => new Date(Date.now() + ms).toISOString();
    const row: UploadRow = {
      id: newId(this.kind),
      kind: this.kind,
      tenant: this.#tenant,
      parent_id: parentId ?? null,
      details: JSON.stringify(details),
      size: bytes.length,
      is_whole: 0,
      created_by: fullName(this.actor),
      created_at: now(),
      expires_at: after(STORING_MS),
    };
    await this.#db.insertInto("uploads").values(row).execute();
    for (let position = 0; position * PART_BYTES < bytes.length; position++) {
      const data = bytes.toString("base64", position * PART_BYTES, (position + 1) * PART_BYTES);
      await this.#db.insertInto("upload_parts").values({ upload_id: row.id, position, data }).execute();
    }
    const whole = { is_whole: 1, expires_at: expiresInSeconds ? after(expiresInSeconds * 1000) : null } as const;
    await this.#db.updateTable("uploads").set(whole).where("id", "=", row.id).execute();
    return toUpload({ ...row, ...whole });
  }

  async *read({ id, size }: Upload<K>): AsyncGenerator<Buffer> {
    const parts = this.#db.selectFrom("upload_parts").select("data").where("upload_id", "=", id);
    for (let position = 0; position * PART_BYTES < size; position++) {
      const part = await parts.where("position", "=", position).executeTakeFirst();
      if (!part) throw new LongreinError("not_found", "file_not_found", `${id} was deleted while it was being read.`);
      yield Buffer.from(part.data, "base64");
    }
  }

  async delete({ id }: Upload<K>): Promise<void> {
    await this.#db.deleteFrom("uploads").where("id", "=", id).execute();
  }

  #rows(): SelectQueryBuilder<ManagedTables, "uploads", UploadRow> {
    const own = this.#db
      .selectFrom("uploads")
      .selectAll()
      .where((row) => row.and({ tenant: this.#tenant, kind: this.kind, is_whole: 1 }))
      .where((row) => row.or([row("expires_at", "is", null), row("expires_at", ">", now())]));
    const isLimited = this.kind === "file" && !seesEveryThread({ ...this.actor, tenant: undefined });
    // A deployment reads what its maker uploaded.
    const [name = this.actor.name] = this.actor.actsFor ?? [];
    return isLimited ? own.where("created_by", "=", fullName({ ...this.actor, name })) : own;
  }

  async #requireRoom(bytes: number): Promise<void> {
    const used = await this.#db
      .selectFrom("uploads")
      .select([sql`coalesce(sum(size), 0)`.as("bytes"), sql`count(*)`.as("count")])
      .where("tenant", "=", this.#tenant)
      .executeTakeFirstOrThrow();
    if (Number(used.bytes) + bytes <= MAX_GIB_PER_TENANT * 1024 ** 3 && Number(used.count) < MAX_UPLOADS_PER_TENANT)
      return;
    const message = `Files and skills may take ${MAX_GIB_PER_TENANT} GiB, in up to ${MAX_UPLOADS_PER_TENANT} uploads. Delete some first.`;
    throw invalid("storage_quota_exceeded", message);
  }
}

export function cursorOf({ created_at, id }: Pick<UploadRow, "created_at" | "id">): string {
  return timeCursor(created_at, id);
}

export async function deleteExpiredUploads(db: Db): Promise<void> {
  const expired = await tables(db).selectFrom("uploads").select("id").where("expires_at", "<=", now()).execute();
  for (const { id } of expired) await tables(db).deleteFrom("uploads").where("id", "=", id).execute();
}
