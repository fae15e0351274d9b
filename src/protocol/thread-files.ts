import { z } from "zod";
import { flagSchema } from "./definitions.js";
import { folderSchema } from "./threads.js";
import type { FileContent, FolderEntry, FolderListing } from "./workspaces.js";

const path = folderSchema.describe(
  "As the agent names it, such as /mnt/session/uploads/a.csv; or relative to /workspace.",
);

export const threadFileQuerySchema = z.object({ path });

export const threadFolderQuerySchema = z.object({
  path: path.optional(),
  recursive: flagSchema.optional().describe("List the files at every depth, and no folder or link."),
});
export type ThreadFolderQuery = z.input<typeof threadFolderQuerySchema>;

/** The files of a thread that has no workspace. Any other thread is refused with `no_own_folder`. */
export interface ThreadFiles {
  /** Each entry's `path` is absolute, as the agent names it. */
  list(threadId: string, query?: ThreadFolderQuery): Promise<FolderListing>;
  read(threadId: string, path: string): Promise<FileContent>;
  download(threadId: string, path: string): Promise<ReadableStream<Uint8Array>>;
  /** Makes the folders above it, and replaces what was there in one step. */
  upload(threadId: string, path: string, content: string | Uint8Array | Blob): Promise<FolderEntry>;
  /** A file or a link. Deleting what is not there changes nothing. */
  delete(threadId: string, path: string): Promise<void>;
}
