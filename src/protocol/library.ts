// Where the skills and workspaces routes look, and what an import reports.
import { z } from "zod";
import { skillScopeSchema } from "./skills.js";
import { folderSchema } from "./threads.js";
import { importProgressSchema, workspaceSchema } from "./workspaces.js";

export const problemSchema = z.looseObject({
  title: z.string(),
  status: z.number().int(),
  code: z.string().describe("Stable: programs should act on this."),
  detail: z.string().describe("The cause, and what to do about it."),
});

export const skillQuerySchema = z.object({
  workingDirectory: folderSchema.optional().describe("A workspace, whose skills replace global ones of the same name."),
});
export type SkillQuery = z.infer<typeof skillQuerySchema>;

export const skillFileQuerySchema = skillQuerySchema.extend({
  file: folderSchema.describe("The `file` of one of the list's problems."),
});
export type SkillFileQuery = z.infer<typeof skillFileQuerySchema>;

export const skillPlaceSchema = skillQuerySchema.extend({
  scope: skillScopeSchema.optional().describe("By default `workspace` when a workspace is named, else `global`."),
});
export type SkillPlace = z.infer<typeof skillPlaceSchema>;

export const skillUploadQuerySchema = skillPlaceSchema.extend({
  name: z.string().max(200).optional().describe("For a zip that gives its skill no name."),
  replace: z.union([z.boolean(), z.stringbool()]).optional().describe("It may replace a skill of the same name."),
});
export type SkillUploadQuery = z.infer<typeof skillUploadQuerySchema>;

export const fileQuerySchema = z.object({
  workingDirectory: folderSchema.describe("Absolute, or relative to the workspaces root."),
  path: folderSchema.describe("Relative to that folder."),
});
export type FileQuery = z.infer<typeof fileQuerySchema>;

export const folderQuerySchema = fileQuerySchema.extend({
  path: z.union([z.literal(""), folderSchema]).optional(),
});
export type FolderQuery = z.infer<typeof folderQuerySchema>;

export const findQuerySchema = fileQuerySchema.pick({ workingDirectory: true }).extend({
  text: z.string().max(1000).default("").describe("Part of a name or a path, or its letters in order, in any case."),
});
export type FindQuery = z.input<typeof findQuerySchema>;

export const importMessageSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("progress"), progress: importProgressSchema }),
  z.object({ type: z.literal("done"), workspace: workspaceSchema }),
  z.object({ type: z.literal("failed"), problem: problemSchema }),
]);
export type ImportMessage = z.infer<typeof importMessageSchema>;
