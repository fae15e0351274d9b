import { createHash } from "node:crypto";
import { posix } from "node:path";
import { buffer } from "node:stream/consumers";
import type { BetaDeletedFile, BetaFileMetadata } from "@anthropic-ai/sdk/resources/beta/files";
import { getExtension, getMimeType } from "hono/utils/mime";
import { LongreinError } from "../../../protocol/errors.js";
import { MAX_UPLOAD_BYTES, OWN_PATHS } from "../../../protocol/own-folder.js";
import type { Page } from "../../../protocol/paging.js";
import type { FolderEntry } from "../../../protocol/workspaces.js";
import { requireScope } from "../../../runtime/actor.js";
import { invalid, missing, sessionIdOf } from "../ids.js";
import { cursorOf, type Upload, Uploads } from "../store/uploads.js";
import type { FileQuery } from "../wire/uploads.js";
import { type Caller, unlessGone } from "./caller.js";
import { pageOfAll } from "./pages.js";

const UNKNOWN_TYPE = "application/octet-stream";
const SESSION_FILE_ID = /^file_([\da-f-]{36})_([uo])[\da-f]{24}$/;

export interface OpenedFile {
  file: BetaFileMetadata;
  read(): Promise<AsyncIterable<Uint8Array>>;
}
type FoundFile = OpenedFile & { delete(): Promise<void> };

function folderOf(area: string | undefined): string {
  return area === "u" ? OWN_PATHS.uploads : OWN_PATHS.outputs;
}

/** The id of a file in a session's uploads or outputs. It follows from the path, so it is stable and needs no record. */
export function sessionFileId(threadId: string, path: string): string {
  const area = path.startsWith(`${OWN_PATHS.uploads}/`) ? "u" : "o";
  return `file_${threadId}_${area}${createHash("sha256").update(path).digest("hex").slice(0, 24)}`;
}

function mimeTypeOf(name: string): string {
  return getMimeType(name.toLowerCase())?.split(";")[0] ?? UNKNOWN_TYPE;
}

function showUpload({ id, details, size, created_at, expires_at }: Upload<"file">): BetaFileMetadata {
  const { filename, mimeType: mime_type } = details;
  return {
    id,
    type: "file",
    filename,
    mime_type,
    size_bytes: size,
    created_at,
    expires_at,
    downloadable: true,
    scope: null,
  };
}

function showEntry(threadId: string, folder: string, { path, size, modifiedAt }: FolderEntry): BetaFileMetadata {
  return {
    id: sessionFileId(threadId, path),
    type: "file",
    filename: posix.relative(folder, path),
    mime_type: mimeTypeOf(path),
    size_bytes: size,
    created_at: modifiedAt,
    expires_at: null,
    downloadable: true,
    scope: { type: "session", id: sessionIdOf(threadId) },
  };
}

/** Uploads, which belong to no thread, and the files of sessions. */
export class Files {
  #bytesRead = 0;

  readonly #uploads: Uploads<"file">;

  constructor(private readonly caller: Caller) {
    this.#uploads = new Uploads(caller.context.store.db, "file", caller.actor);
  }

  async upload(given: File, expiresInSeconds: number | undefined): Promise<BetaFileMetadata> {
    requireScope(this.caller.actor, "run");
    requireSize(given.size);
    const name = given.name.split(/[\\/]/).at(-1) ?? "";
    if (name.length > 255 || /\p{Cc}/u.test(name))
      throw invalid("invalid_request", "A file's name may have up to 255 characters, and no control character.");
    const stated = /^[\w.+-]{1,100}\/[\w.+-]{1,100}/.exec(given.type)?.[0] ?? UNKNOWN_TYPE;
    const mimeType = stated === UNKNOWN_TYPE ? mimeTypeOf(name) : stated;
    const filename = name || `unnamed.${getExtension(mimeType) ?? "bin"}`;
    const bytes = Buffer.from(await given.arrayBuffer());
    return showUpload(await this.#uploads.add({ filename, mimeType }, bytes, { expiresInSeconds }));
  }

  async list({ scope_id, ids, after_id, ...query }: FileQuery): Promise<Page<BetaFileMetadata>> {
    requireScope(this.caller.actor, "read");
    if (ids) {
      const found = await Promise.all([...new Set(ids)].map((id) => this.#lookUp(id)));
      const files = found.flatMap((each) => each?.file ?? []);
      return { items: files.filter(({ scope }) => !scope_id || scope?.id === scope_id), nextCursor: null };
    }
    if (scope_id) {
      const { thread } = await this.caller.session("read", scope_id);
      const entries = await this.#entries(thread.id, OWN_PATHS.outputs);
      const outputs = entries.map((entry) => showEntry(thread.id, OWN_PATHS.outputs, entry));
      return pageOfAll(outputs, { ...query, page: query.page ?? after_id });
    }
    const page = after_id === undefined ? query.page : cursorOf((await this.open(after_id)).file);
    const { items, nextCursor } = await this.#uploads.list({ ...query, page });
    return { items: items.map(showUpload), nextCursor };
  }

  open(id: string): Promise<OpenedFile> {
    requireScope(this.caller.actor, "read");
    return this.#find(id);
  }

  /** All that it gives is in memory at once, so it gives no more in sum than one upload may have. */
  async contentOf(id: string): Promise<{ file: BetaFileMetadata; bytes: Buffer }> {
    const { file, read } = await this.open(id);
    this.#bytesRead += file.size_bytes;
    if (this.#bytesRead > MAX_UPLOAD_BYTES) {
      const message = `The files that one request's messages name may have ${MAX_UPLOAD_BYTES} bytes together. Add them to the session as resources instead.`;
      throw new LongreinError("too_large", "body_too_large", message);
    }
    return { file, bytes: await buffer(await read()) };
  }

  async delete(id: string): Promise<BetaDeletedFile> {
    requireScope(this.caller.actor, "run");
    await (await this.#find(id)).delete();
    return { id, type: "file_deleted" };
  }

  async #find(id: string): Promise<FoundFile> {
    const found = await this.#lookUp(id);
    if (!found) throw missing("file", id);
    return found;
  }

  async #lookUp(id: string): Promise<FoundFile | undefined> {
    const [, threadId, area] = SESSION_FILE_ID.exec(id) ?? [];
    if (threadId === undefined) {
      const upload = await this.#uploads.find(id);
      return (
        upload && {
          file: showUpload(upload),
          read: async () => this.#uploads.read(upload),
          delete: () => this.#uploads.delete(upload),
        }
      );
    }
    const entries = await this.#entries(threadId, folderOf(area)).catch(unlessGone);
    const entry = entries?.find(({ path }) => sessionFileId(threadId, path) === id);
    const { files } = this.caller.core.threads;
    return (
      entry && {
        file: showEntry(threadId, folderOf(area), entry),
        read: () => files.download(threadId, entry.path),
        delete: () => files.delete(threadId, entry.path),
      }
    );
  }

  async #entries(threadId: string, path: string): Promise<FolderEntry[]> {
    return (await this.caller.core.threads.files.list(threadId, { path, recursive: true })).items;
  }
}

function requireSize(bytes: number): void {
  if (bytes <= MAX_UPLOAD_BYTES) return;
  throw new LongreinError("too_large", "body_too_large", `A file may have up to ${MAX_UPLOAD_BYTES} bytes.`);
}
