import type { FileContent, FolderListing } from "../../../src/client/index.js";
import { client } from "../api/client.js";
import { baseName } from "../lib/format.js";

/** A folder that can be browsed. Paths are relative to it. */
export interface FileSource {
  key: string;
  name: string;
  list(path: string): Promise<FolderListing>;
  read(path: string): Promise<FileContent>;
  downloadUrl(path: string): string;
}

export function workspaceFiles(folder: string): FileSource {
  return {
    key: folder,
    name: baseName(folder),
    list: (path) => client.workspaces.browse(folder, path),
    read: (path) => client.workspaces.readFile(folder, path),
    downloadUrl: (path) => client.workspaces.downloadUrl(folder, path),
  };
}

/** One part of a thread's own folder, at `top`. */
export function ownFiles(threadId: string, top: string): FileSource {
  const { files } = client.threads;
  return {
    key: `${threadId}${top}`,
    name: top,
    async list(path) {
      const listing = await files.list(threadId, { path: `${top}/${path}` });
      return { ...listing, items: listing.items.map((item) => ({ ...item, path: item.path.slice(top.length + 1) })) };
    },
    read: (path) => files.read(threadId, `${top}/${path}`),
    downloadUrl: (path) => files.downloadUrl(threadId, `${top}/${path}`),
  };
}
