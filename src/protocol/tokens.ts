import { z } from "zod";
import { flagSchema } from "./definitions.js";
import { scopeSchema } from "./overview.js";
import { type Page, pageQuerySchema } from "./paging.js";
import { nameSchema, type Run } from "./runs.js";
import { tenantNameSchema } from "./tenants.js";
import { folderSchema } from "./threads.js";

/** How many agents, and how many workspaces, one token may name. */
const MAX_TOKEN_LIMITS = 100;

/** The prefix lets a log filter or a secret scanner know a token when it sees one. */
export const TOKEN_PREFIX = "lr_";
export const TOKEN_PATTERN = new RegExp(`${TOKEN_PREFIX}[\\w-]{43}`, "g");

/** The audit trail uses these for the admin token and for what nobody decided. */
export const RESERVED_NAMES = ["admin", "system", "timeout"];

export const tokenNameSchema = z
  .string()
  .regex(/^[a-z\d][\w.@+-]{0,63}$/i, "must be 1 to 64 letters, digits or _.@+- and begin with a letter or a digit.")
  .refine((name) => !RESERVED_NAMES.includes(name.toLowerCase()), `${RESERVED_NAMES.join(", ")} are reserved.`);

/** `NAME`, or `TENANT/NAME`. */
export function isFullTokenName(text: string): boolean {
  const cut = text.indexOf("/");
  return (
    (cut < 0 || tenantNameSchema.safeParse(text.slice(0, cut)).success) &&
    tokenNameSchema.safeParse(text.slice(cut + 1)).success
  );
}

const EMPTY_LIMIT = "is empty. Leave it out to allow all.";

export const tokenRequestSchema = z.strictObject({
  name: tokenNameSchema,
  scopes: z.array(scopeSchema).min(1, "is empty. Choose from read, run, approve and admin."),
  agents: z.array(nameSchema).min(1, EMPTY_LIMIT).max(MAX_TOKEN_LIMITS).optional(),
  workspaces: z
    .array(folderSchema)
    .min(1, EMPTY_LIMIT)
    .max(MAX_TOKEN_LIMITS)
    .optional()
    .describe("Folders, absolute or relative to the root. Each includes the folders under it."),
  tenant: tenantNameSchema.optional().describe("Whose token it is. A tenant exists from its first token."),
  expiresAt: z.iso.datetime({ offset: true, error: "must be a time such as 2030-01-31T12:00:00Z." }).optional(),
});
export type TokenRequest = z.infer<typeof tokenRequestSchema>;

export const tokenSchema = z.object({
  name: z.string(),
  scopes: z.array(scopeSchema),
  agents: z.array(z.string()).nullable().describe("Null allows every agent."),
  workspaces: z.array(z.string()).nullable().describe("Null allows every workspace."),
  tenant: z.string().nullable().describe("Null for one of the operator's."),
  expiresAt: z.iso.datetime().nullable(),
  createdBy: z.string(),
  createdAt: z.iso.datetime(),
});
export type Token = z.infer<typeof tokenSchema>;

export const createdTokenSchema = tokenSchema.extend({
  token: z.string().describe("The secret. It is not stored, so this is the only time that it is shown."),
});
type CreatedToken = z.infer<typeof createdTokenSchema>;

export const tokenQuerySchema = pageQuerySchema.extend({ tenant: tenantNameSchema.optional() });

export const tokenOwnerSchema = z.strictObject({
  tenant: tenantNameSchema.optional().describe("Whose token it is. Needed only where several have one of that name."),
});

export const stopRunsSchema = z.strictObject({
  stopRuns: flagSchema.optional().describe("Also cancel the runs and flows that it started."),
});
export const revocationSchema = tokenOwnerSchema.extend(stopRunsSchema.shape);

export interface TokensApi {
  create(request: TokenRequest): Promise<CreatedToken>;
  list(query?: z.input<typeof tokenQuerySchema>): Promise<Page<Token>>;
  /** Refuses the token from now on, and ends its streams and browser sessions. With `stopRuns`, it may already be gone. */
  revoke(name: string, options?: z.input<typeof revocationSchema>): Promise<void>;
  /** The runs that it started and that have not ended, the newest first. It may have expired or been revoked since. */
  runs(name: string, query?: z.input<typeof tokenQuerySchema>): Promise<Page<Run>>;
}
