import { z } from "zod";
import { domainSchema } from "../../../protocol/environments.js";
import { metadataPatchSchema, metadataSchema, refused } from "./common.js";

const names = z
  .array(
    z.string().regex(/^[^\p{Cc}\s-][^\p{Cc}]{0,299}$/u, "expected a package's name, with its version if you like."),
  )
  .max(100)
  .nullish();

export const packagesSchema = z.strictObject({
  type: z.literal("packages").optional(),
  apt: z.array(z.string()).max(0, "Longrein does not support apt packages. Install them on the server.").nullish(),
  cargo: names,
  gem: names,
  go: names,
  npm: names,
  pip: names,
});

const networking = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("unrestricted") }),
  z.strictObject({
    type: z.literal("limited"),
    allowed_hosts: z.array(domainSchema).max(900).nullish(),
    allow_mcp_servers: z.boolean().nullish(),
    allow_package_managers: z.boolean().nullish(),
  }),
]);

export const cloudSchema = z.strictObject({
  type: z.literal("cloud"),
  networking: networking.nullish(),
  packages: packagesSchema.nullish(),
});
export type CloudParams = z.infer<typeof cloudSchema>;

const name = z.string().min(1).max(256);

export const environmentUpdateSchema = z.strictObject({
  name: name.nullish(),
  description: z.string().max(2048).nullish(),
  config: z.discriminatedUnion("type", [cloudSchema, refused("self_hosted", "self_hosted environments")]).nullish(),
  metadata: metadataPatchSchema,
  scope: z.literal("organization", { error: "Longrein does not support an environment for one account." }).nullish(),
});
export type EnvironmentUpdate = z.infer<typeof environmentUpdateSchema>;

export const environmentCreateSchema = environmentUpdateSchema.extend({ name, metadata: metadataSchema.nullish() });
export type EnvironmentCreate = z.infer<typeof environmentCreateSchema>;
