import { z } from "zod";

export const MAX_SKILL_BYTES = 1024 * 1024;
export const MAX_SKILL_NAME_LENGTH = 128;
export const MAX_SKILL_DESCRIPTION_LENGTH = 4096;

export const skillScopeSchema = z.enum(["global", "workspace"]);
export type SkillScope = z.infer<typeof skillScopeSchema>;

const skillSummarySchema = z.object({
  name: z.string(),
  description: z.string(),
  scope: skillScopeSchema,
  allowedTools: z.array(z.string()).describe("What the skill says it uses. It grants nothing."),
  builtIn: z.boolean().optional().describe("True for one that comes with Longrein."),
  plugin: z.string().optional().describe("The plugin that it comes from, which cannot be changed here."),
  disableModelInvocation: z
    .boolean()
    .optional()
    .describe("The model is not offered it. A run may name it in `skills`."),
});
export type SkillSummary = z.infer<typeof skillSummarySchema>;

export const skillDetailSchema = skillSummarySchema.extend({
  instructions: z.string(),
  version: z.string().optional().describe("For `ifVersion`."),
});
export type SkillDetail = z.infer<typeof skillDetailSchema>;

const skillProblemSchema = z.object({
  file: z.string(),
  line: z.number().int(),
  severity: z.enum(["error", "warning"]).describe("After an error the skill is not loaded; after a warning it is."),
  message: z.string(),
});
export type SkillProblem = z.infer<typeof skillProblemSchema>;

export const skillListSchema = z.object({
  items: z.array(skillSummarySchema),
  nextCursor: z.string().nullable(),
  problems: z.array(skillProblemSchema),
});
export type SkillList = z.infer<typeof skillListSchema>;

export const saveSkillRequestSchema = z.object({
  description: z.string().trim().min(1).max(MAX_SKILL_DESCRIPTION_LENGTH),
  instructions: z.string().max(MAX_SKILL_BYTES),
  allowedTools: z.array(z.string().trim().min(1)).optional().describe("Left out, an edit keeps the present list."),
  scope: skillScopeSchema.optional().describe("By default `workspace` when a workspace is named, else `global`."),
  ifVersion: z.string().optional().describe("Saves only if the skill's `version` is still this."),
  ifAbsent: z.boolean().optional().describe("Saves only if no skill has that name, not even one that does not load."),
});
export type SaveSkillRequest = z.infer<typeof saveSkillRequestSchema>;

export const skillFileSchema = z.object({
  file: z.string(),
  scope: skillScopeSchema,
  text: z.string(),
  version: z.string(),
});
export type SkillFile = z.infer<typeof skillFileSchema>;

export const saveSkillFileRequestSchema = z.strictObject({
  text: z.string().max(MAX_SKILL_BYTES),
  ifVersion: z.string().optional().describe("Saves only if the file's `version` is still this."),
});
export type SaveSkillFileRequest = z.infer<typeof saveSkillFileRequestSchema>;
