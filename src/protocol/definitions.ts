// What agents and environments that are made by API have in common.
import { z } from "zod";
import { type Page, pageQuerySchema } from "./paging.js";
import { nameSchema } from "./runs.js";

/** Of one version, as JSON. A thread holds a copy. */
export const MAX_DEFINITION_LENGTH = 1_000_000;
const MAX_LABELS = 50;

export const DEFINITION_NAME = /^[\p{L}\p{N}][\p{L}\p{N}._-]{0,63}$/u;
export const definitionNameSchema = z
  .string()
  .refine((name) => DEFINITION_NAME.test(name), "use up to 64 letters, digits, dots, - and _");

export const REDACTED = "[redacted]";

export function blanked(values: Readonly<Record<string, string>> | undefined): Record<string, string> | undefined {
  return values && Object.fromEntries(Object.keys(values).map((name) => [name, REDACTED]));
}

export const flagSchema = z.union([z.boolean(), z.stringbool()]);
export const versionSchema = z.coerce.number<number | string>().int().min(1).max(1_000_000_000);

export function mapOf<Key extends z.ZodType<string, string>, Value extends z.ZodType>(
  key: Key,
  value: Value,
  max: number,
): z.ZodRecord<Key, Value> {
  return z.record(key, value).refine((map) => Object.keys(map).length <= max, `must have at most ${max} entries`);
}

/** For people and programs. Longrein keeps them, and acts on none. */
export const labelFields = {
  displayName: z.string().min(1).max(256).optional().describe("Need not be unique."),
  description: z.string().max(4096).optional(),
  metadata: mapOf(z.string().min(1).max(64), z.string().max(512), MAX_LABELS).optional(),
  annotations: z.record(z.string(), z.unknown()).optional().describe("Any JSON, kept for the program that made it."),
};

export const newFields = { name: definitionNameSchema };
export const replacingFields = {
  name: nameSchema.optional().describe("If given, the one in the address."),
  expectedVersion: z.number().int().min(1).optional().describe("Refuse with 409 unless this is the latest version."),
};

export const storedFields = {
  name: z.string(),
  version: z.number().int(),
  createdAt: z.string(),
  updatedAt: z.string().describe("When this version was made."),
  updatedBy: z.string(),
  archivedAt: z.string().nullable(),
};

export const definitionQuerySchema = pageQuerySchema.extend({
  only: z
    .enum(["stored"])
    .optional()
    .describe("Leaves out those of the settings, which otherwise lead the first page."),
  includeArchived: flagSchema.optional(),
});
export type DefinitionQuery = z.input<typeof definitionQuerySchema>;

export const definitionReadSchema = z.strictObject({ version: versionSchema.optional() });
export type DefinitionRead = z.input<typeof definitionReadSchema>;

/** `Listed` may be one of the settings, which has no version and cannot be changed. Changes need `admin`. */
export interface DefinitionsApi<Fields, Listed, Stored> {
  /** Those of the settings, then the stored ones, the newest first. */
  list(query?: DefinitionQuery): Promise<Page<Listed>>;
  get(name: string, query?: DefinitionRead): Promise<Listed>;
  create(request: Fields & { name: string }): Promise<Stored>;
  /** Replaces every field, as a new version if anything differs. Threads keep the version that they began with. */
  update(name: string, request: Fields & { name?: string; expectedVersion?: number }): Promise<Stored>;
  /** The newest first. */
  versions(name: string, query?: z.input<typeof pageQuerySchema>): Promise<Page<Stored>>;
  /** For good: it can still be read, but neither changed nor given to a new thread. */
  archive(name: string): Promise<Stored>;
  /** With all its versions. Its threads go on. */
  delete(name: string): Promise<void>;
}
