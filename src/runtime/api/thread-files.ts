import { Readable } from "node:stream";
import { LongreinError } from "../../protocol/errors.js";
import type { Scope } from "../../protocol/overview.js";
import { MAX_UPLOAD_BYTES } from "../../protocol/own-folder.js";
import { parseRequest } from "../../protocol/parse.js";
import { type ThreadFiles, threadFileQuerySchema, threadFolderQuerySchema } from "../../protocol/thread-files.js";
import type { OwnFolder } from "../../workspaces/own-folder.js";
import type { Actor } from "../actor.js";
import type { Context } from "../context.js";
import { ownFolderOf } from "../own-folders.js";
import { claimDisk } from "../tenants/disk.js";
import { threadFor } from "./access.js";

function checked(path: string): string {
  return parseRequest(threadFileQuerySchema, { path }).path;
}

export function threadFilesApi(context: Context, actor: Actor): ThreadFiles {
  const folderFor = async (scope: Scope, threadId: string): Promise<OwnFolder> =>
    ownFolderOf(context.settings, await threadFor(context, actor, scope, threadId));
  const changed = (threadId: string): void => context.store.signals.publish({ kind: "thread", threadId });
  return {
    async list(threadId, query = {}) {
      const folder = await folderFor("read", threadId);
      const { path = ".", recursive = false } = parseRequest(threadFolderQuerySchema, query);
      return folder.list(path, recursive);
    },
    read: async (threadId, path) => (await folderFor("read", threadId)).read(checked(path)),
    async download(threadId, path) {
      const { stream } = (await folderFor("read", threadId)).open(checked(path));
      return Readable.toWeb(stream);
    },
    async upload(threadId, path, content) {
      const thread = await threadFor(context, actor, "run", threadId);
      const folder = ownFolderOf(context.settings, thread);
      const bytes = content instanceof Blob ? Buffer.from(await content.arrayBuffer()) : Buffer.from(content);
      if (bytes.length > MAX_UPLOAD_BYTES)
        throw new LongreinError("too_large", "body_too_large", `A file may have up to ${MAX_UPLOAD_BYTES} bytes.`);
      await claimDisk(context, thread.tenant, bytes.length);
      const entry = await folder.write(checked(path), bytes);
      changed(threadId);
      return entry;
    },
    async delete(threadId, path) {
      (await folderFor("run", threadId)).delete(checked(path));
      changed(threadId);
    },
  };
}
