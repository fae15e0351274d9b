import { z } from "zod";
import { flagSchema, labelFields } from "./definitions.js";
import { httpUrlSchema, variableNameSchema } from "./environments.js";
import { metadataPatchSchema, metadataSchema } from "./metadata.js";
import { type Page, pageQuerySchema } from "./paging.js";
import { nameSchema } from "./runs.js";

export const MAX_VAULTS_PER_THREAD = 20;

const secret = z
  .string()
  .trim()
  .min(1)
  .max(16_384)
  .regex(/^[\x20-\x7e]*$/, "must be printable ASCII, since it travels in an HTTP header")
  .describe("Stored encrypted, and never shown again.");

const url = httpUrlSchema.refine((text) => {
  const { username, password, hash } = URL.canParse(text) ? new URL(text) : { username: "", password: "", hash: "" };
  return !(username || password || hash);
}, "give the address alone, with no user, password or fragment");

const hosts = z
  .array(
    z
      .string()
      .max(300)
      .regex(/^(\*|(\*\.|https?:\/\/)?[^\s/*@?#]+)$/, "expected a host, such as api.example.org or *.example.org"),
  )
  .min(1)
  .max(100);

const mcp = z.strictObject({
  type: z.literal("mcp").describe("For the MCP server at `url`."),
  url,
  header: z
    .string()
    .regex(/^[A-Za-z][\w-]{0,99}$/, "expected the name of a header, such as X-API-Key")
    .optional()
    .describe("Holds the secret as it is. By default it goes in `Authorization`, as Bearer."),
});
const http = z.strictObject({
  type: z.literal("http").describe("Added to commands' requests under `url`: as Bearer, or as Basic for git."),
  url: url.refine((text) => !text.includes("?"), "give the address alone, with no query"),
  username: z.string().min(1).max(256).optional(),
});
const variable = z.strictObject({
  type: z.literal("variable").describe("Commands find a stand-in in it, which is swapped in headers sent to `hosts`."),
  name: variableNameSchema,
  hosts,
});

const useSchema = z.discriminatedUnion("type", [mcp, http, variable]);
/** Where a secret goes. */
export type CredentialUse = z.infer<typeof useSchema>;

const labels = { displayName: labelFields.displayName, metadata: metadataSchema.optional() };
const labelPatch = {
  displayName: z.string().max(256).nullish().describe("An empty one removes it."),
  metadata: metadataPatchSchema.optional(),
};
const shown = {
  displayName: z.string().nullable(),
  metadata: metadataSchema,
  createdAt: z.string(),
  updatedAt: z.string(),
  archivedAt: z.string().nullable(),
};

export const vaultRequestSchema = z.strictObject({
  userId: nameSchema.optional().describe("It serves every thread of this user, and no other."),
  ...labels,
});
export type VaultRequest = z.infer<typeof vaultRequestSchema>;

export const vaultPatchSchema = z.strictObject(labelPatch);
export type VaultPatch = z.infer<typeof vaultPatchSchema>;

export const vaultSchema = z.object({ vaultId: z.string(), userId: z.string().nullable(), ...shown });
export type Vault = z.infer<typeof vaultSchema>;

export const credentialQuerySchema = pageQuerySchema.extend({ includeArchived: flagSchema.optional() });
export const vaultQuerySchema = credentialQuerySchema.extend({ userId: nameSchema.optional() });

const given = { secret, ...labels };
export const credentialRequestSchema = z.discriminatedUnion(
  "type",
  [mcp.extend(given), http.extend(given), variable.extend(given)],
  { error: "expected mcp, http or variable" },
);
export type CredentialRequest = z.infer<typeof credentialRequestSchema>;

export const credentialPatchSchema = z.strictObject({
  secret: secret.optional(),
  hosts: hosts.optional().describe("Only for a variable."),
  ...labelPatch,
});
export type CredentialPatch = z.infer<typeof credentialPatchSchema>;

const stored = { credentialId: z.string(), vaultId: z.string(), ...shown };
export const credentialSchema = z.discriminatedUnion("type", [
  z.object({ ...stored, ...mcp.shape }),
  z.object({ ...stored, ...http.shape }),
  z.object({ ...stored, ...variable.shape }),
]);
export type VaultCredential = z.infer<typeof credentialSchema>;

export interface CredentialsApi {
  /** Refuses with `credential_exists` if the vault has one of this type for the same address or variable. */
  create(vaultId: string, request: CredentialRequest): Promise<VaultCredential>;
  list(vaultId: string, query?: z.input<typeof credentialQuerySchema>): Promise<Page<VaultCredential>>;
  get(vaultId: string, credentialId: string): Promise<VaultCredential>;
  /** A new secret is used from the next request on, also by runs that are under way. */
  update(vaultId: string, credentialId: string, patch: CredentialPatch): Promise<VaultCredential>;
  /** Erases the secret, and keeps the record. */
  archive(vaultId: string, credentialId: string): Promise<VaultCredential>;
  delete(vaultId: string, credentialId: string): Promise<void>;
}

/** All of it needs `admin`, and none of it gives a secret back. Lists have the newest first. */
export interface VaultsApi {
  create(request?: VaultRequest): Promise<Vault>;
  list(query?: z.input<typeof vaultQuerySchema>): Promise<Page<Vault>>;
  get(vaultId: string): Promise<Vault>;
  update(vaultId: string, patch: VaultPatch): Promise<Vault>;
  /** With all its credentials. */
  archive(vaultId: string): Promise<Vault>;
  delete(vaultId: string): Promise<void>;
  credentials: CredentialsApi;
}
