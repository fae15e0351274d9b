import { z } from "zod";

const MAX_WORKSPACE_NAME_LENGTH = 100;

export const workspaceNameSchema = z
  .string()
  .max(MAX_WORKSPACE_NAME_LENGTH)
  .regex(
    /^[\p{L}\p{N}_](?:[\p{L}\p{M}\p{N}_. -]*[\p{L}\p{M}\p{N}_-])?$/u,
    "Use letters, digits, spaces, dots, hyphens and underscores, and begin with a letter or digit.",
  );

export const workspaceSourceSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("empty") }),
  z.object({ kind: z.literal("git"), url: z.string(), branch: z.string().optional() }),
  z.object({ kind: z.literal("zip") }),
]);
export type WorkspaceSource = z.infer<typeof workspaceSourceSchema>;

export const workspaceSchema = z.object({
  name: z.string().describe("The folder's name under the root. The root itself is `.`."),
  path: z.string().describe("Absolute. This or the name serves as a thread's `workingDirectory`."),
  managed: z.boolean().describe("Longrein made it, and so may delete it."),
  source: workspaceSourceSchema.nullable(),
});
export type Workspace = z.infer<typeof workspaceSchema>;

export const createWorkspaceRequestSchema = z.strictObject({ name: workspaceNameSchema });
export type CreateWorkspaceRequest = z.infer<typeof createWorkspaceRequestSchema>;

export const cloneWorkspaceRequestSchema = z.strictObject({
  name: workspaceNameSchema.optional().describe("By default the repository's name."),
  url: z.string().trim().min(1).max(4096),
  branch: z.string().trim().min(1).max(255).optional().describe("A branch or a tag."),
});
export type CloneWorkspaceRequest = z.infer<typeof cloneWorkspaceRequestSchema>;

export const importProgressSchema = z.object({
  phase: z.string().describe("Such as `Receiving objects` or `Unpacking`."),
  done: z.number().int(),
  total: z.number().int(),
});
export type ImportProgress = z.infer<typeof importProgressSchema>;

export const folderEntrySchema = z.object({
  name: z.string(),
  path: z.string().describe("Relative to the workspace."),
  type: z.enum(["file", "directory", "other"]).describe("`other` cannot be opened: a link to outside, a socket."),
  size: z.number().int(),
  modifiedAt: z.string(),
});
export type FolderEntry = z.infer<typeof folderEntrySchema>;

export const folderListingSchema = z.object({
  path: z.string(),
  items: z.array(folderEntrySchema),
  truncated: z.boolean(),
});
export type FolderListing = z.infer<typeof folderListingSchema>;

export const foundFilesSchema = z.object({
  paths: z.array(z.string()).describe("Relative to the workspace, the best first. A folder's ends in `/`."),
  truncated: z.boolean().describe("The workspace is so large that its deepest folders were not searched."),
});
export type FoundFiles = z.infer<typeof foundFilesSchema>;

export const fileContentSchema = z.object({
  path: z.string(),
  size: z.number().int(),
  binary: z.boolean(),
  truncated: z.boolean().describe("`text` is only the start of the file."),
  text: z.string().describe("Empty for a binary file."),
});
export type FileContent = z.infer<typeof fileContentSchema>;
