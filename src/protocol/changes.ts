import { z } from "zod";

export const fileChangeSchema = z.object({
  path: z.string().describe("Relative to the workspace, with forward slashes."),
  status: z.enum(["added", "modified", "deleted"]),
  additions: z.number().int(),
  deletions: z.number().int(),
  binary: z.boolean(),
  patch: z.string().describe("A unified diff. Where it was shortened, it says so."),
});
export type FileChange = z.infer<typeof fileChangeSchema>;
