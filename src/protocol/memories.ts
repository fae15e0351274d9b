import { z } from "zod";
import { type Page, pageQuerySchema } from "./paging.js";
import { nameSchema } from "./runs.js";
import { tenantNameSchema } from "./tenants.js";

const MEMORY_TYPES = ["conversation", "observation", "fact", "preference", "event", "task"] as const;
const MIN_MEMORY_LENGTH = 5;
const MAX_MEMORY_LENGTH = 2000;
const MAX_PROFILE_KEY_LENGTH = 100;
export const MAX_PROFILE_ENTRIES = 200;

function textOf(min: number, max: number): z.ZodString {
  const error = `must be text of ${min} to ${max} characters`;
  return z.string({ error }).trim().min(min, { error }).max(max, { error });
}

export const memoryTypeSchema = z.enum(MEMORY_TYPES);
export type MemoryType = z.infer<typeof memoryTypeSchema>;

export const memoryContentSchema = textOf(MIN_MEMORY_LENGTH, MAX_MEMORY_LENGTH);
export const memorySearchSchema = textOf(0, MAX_MEMORY_LENGTH);
export const profileKeySchema = textOf(1, MAX_PROFILE_KEY_LENGTH).regex(/^[^\0]*$/, "must not hold a NUL character");
export const profileValueSchema = textOf(0, MAX_MEMORY_LENGTH).describe("An empty value removes the entry.");

const userId = z.union([nameSchema, z.literal("")]).describe("Empty for the threads that name no user.");

/** Whose memories they are. */
export const memoryOwnerSchema = z.strictObject({
  agent: nameSchema,
  userId,
  tenant: tenantNameSchema.optional().describe("For the operator: a tenant's, and not the operator's own."),
});
export type MemoryOwner = z.infer<typeof memoryOwnerSchema>;

export const memoryFilterSchema = memoryOwnerSchema.partial();
export type MemoryFilter = z.infer<typeof memoryFilterSchema>;

export const memorySchema = z.object({
  memoryId: z.string(),
  ...memoryOwnerSchema.shape,
  type: memoryTypeSchema,
  content: z.string(),
  createdAt: z.string(),
  updatedAt: z.string(),
});
export type Memory = z.infer<typeof memorySchema>;

export const memoryRequestSchema = memoryOwnerSchema.extend({
  content: memoryContentSchema,
  type: memoryTypeSchema.default("fact"),
});

export const memoryPatchSchema = z.strictObject({ content: memoryContentSchema, type: memoryTypeSchema }).partial();
export type MemoryPatch = z.infer<typeof memoryPatchSchema>;

export const memoryQuerySchema = memoryFilterSchema.extend({
  ...pageQuerySchema.shape,
  type: memoryTypeSchema.optional(),
  search: memorySearchSchema.optional().describe("Gives one page, the best match first. Needs agent and userId."),
});
type MemoryQuery = z.input<typeof memoryQuerySchema>;

export const ownerQuerySchema = memoryFilterSchema.extend({
  ...pageQuerySchema.shape,
  cursor: z.string().max(4000).optional(),
});

const profileEntrySchema = z.object({ key: z.string(), value: z.string(), updatedAt: z.string() });
export type ProfileEntry = z.infer<typeof profileEntrySchema>;

export const profileSchema = z.object({
  ...memoryOwnerSchema.shape,
  entries: z.array(profileEntrySchema).describe("The most recently changed first."),
});
export type Profile = z.infer<typeof profileSchema>;

export const profileChangeSchema = memoryOwnerSchema.extend({ key: profileKeySchema, value: profileValueSchema });

export const exportedMemorySchema = z.discriminatedUnion("kind", [
  profileSchema.extend({ kind: z.literal("profile") }),
  memorySchema.extend({ kind: z.literal("memory") }),
]);

export interface MemoriesApi {
  /** The newest first. */
  list(query?: MemoryQuery): Promise<Page<Memory>>;
  /** Each agent and user that has a memory or a profile. */
  owners(query?: z.input<typeof ownerQuerySchema>): Promise<Page<MemoryOwner>>;
  /** A text that is already there is not stored again: the answer is the memory that has it. */
  create(request: z.input<typeof memoryRequestSchema>): Promise<Memory>;
  get(memoryId: string): Promise<Memory>;
  update(memoryId: string, patch: MemoryPatch): Promise<Memory>;
  delete(memoryId: string): Promise<void>;
  /** Deletes every memory, and the profile, of one agent and user. */
  forget(owner: MemoryOwner): Promise<void>;
  profile(owner: MemoryOwner): Promise<Profile>;
  updateProfile(change: z.input<typeof profileChangeSchema>): Promise<Profile>;
}
