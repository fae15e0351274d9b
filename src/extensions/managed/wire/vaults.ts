import { z } from "zod";
import { metadataPatchSchema, metadataSchema, refused } from "./common.js";

const displayName = z.string().min(1).max(255);

export const vaultCreateSchema = z.strictObject({ display_name: displayName, metadata: metadataSchema.nullish() });
export type VaultCreate = z.infer<typeof vaultCreateSchema>;

export const vaultUpdateSchema = z.strictObject({ display_name: displayName.nullish(), metadata: metadataPatchSchema });
export type VaultUpdate = z.infer<typeof vaultUpdateSchema>;

const networking = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("unrestricted") }),
  z.strictObject({ type: z.literal("limited"), allowed_hosts: z.array(z.string()).min(1).max(16) }),
]);
export type Networking = z.infer<typeof networking>;

const HEADERS_ONLY = { error: "Longrein puts a secret in a request's headers only." };
const injection_location = z
  .strictObject({ header: z.literal(true, HEADERS_ONLY).optional(), body: z.literal(false, HEADERS_ONLY).optional() })
  .nullish();
const oauth = refused("mcp_oauth", "mcp_oauth credentials. Use a static_bearer");

export const credentialCreateSchema = z.strictObject({
  display_name: displayName.nullish(),
  metadata: metadataSchema.nullish(),
  auth: z.discriminatedUnion("type", [
    z.strictObject({ type: z.literal("static_bearer"), mcp_server_url: z.string(), token: z.string() }),
    z.strictObject({
      type: z.literal("environment_variable"),
      secret_name: z.string(),
      secret_value: z.string(),
      networking,
      injection_location,
    }),
    oauth,
  ]),
});
export type CredentialCreate = z.infer<typeof credentialCreateSchema>;

export const credentialUpdateSchema = vaultUpdateSchema.extend({
  auth: z
    .discriminatedUnion("type", [
      z.strictObject({ type: z.literal("static_bearer"), token: z.string().nullish() }),
      z.strictObject({
        type: z.literal("environment_variable"),
        secret_value: z.string().nullish(),
        networking: networking.nullish(),
        injection_location,
      }),
      oauth,
    ])
    .nullish(),
});
export type CredentialUpdate = z.infer<typeof credentialUpdateSchema>;
