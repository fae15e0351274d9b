import { z } from "zod";
import { archiveParams, createdParams, pageParams } from "../../../server/managed/pages.js";
import { modelSchema, serversSchema, skillsSchema, systemSchema, toolsSchema } from "./agents.js";
import { idSchema, lacking, metadataPatchSchema, metadataSchema, refused } from "./common.js";
import { initialEventsSchema } from "./events.js";

export const MAX_RESOURCES = 500;

const mountPath = z
  .string()
  .min(1)
  .max(1024)
  .regex(/^[^\p{Cc}]*$/u, "must not hold a control character.")
  .refine((path) => !path.split("/").includes(".."), "must not hold `..`.")
  .nullish();
const token = z.string().regex(/^[\x21-\x7e]{1,4096}$/, "must be printable ASCII with no spaces.");

export const fileResourceSchema = z.strictObject({ type: z.literal("file"), file_id: idSchema, mount_path: mountPath });
export type FileResourceParams = z.infer<typeof fileResourceSchema>;

const repository = z.strictObject({
  type: z.literal("github_repository"),
  url: z
    .url({ protocol: /^https?$/, error: "expected an http:// or https:// address.", abort: true })
    .max(2048)
    .refine((url) => {
      const { username, password, search, hash } = new URL(url);
      return !(username || password || search || hash);
    }, "give the address alone. A token goes in authorization_token."),
  authorization_token: token.nullish(),
  checkout: z
    .discriminatedUnion("type", [
      z.strictObject({
        type: z.literal("branch"),
        name: z.string().regex(/^[^\p{Cc}\s-][^\p{Cc}\s]{0,254}$/u, "is not a branch's name."),
      }),
      z.strictObject({
        type: z.literal("commit"),
        sha: z.string().regex(/^[\da-f]{7,64}$/i, "is not a commit's hash."),
      }),
    ])
    .nullish(),
  mount_path: mountPath,
});
export type RepositoryParams = z.infer<typeof repository>;

export const resourceQuerySchema = pageParams.extend({ limit: pageParams.shape.limit.unwrap().default(MAX_RESOURCES) });

export const resourceUpdateSchema = z.strictObject({ authorization_token: token });

const budget = z.strictObject({
  type: z.literal("limit"),
  max_list_cost: z.strictObject({
    amount: z.string().regex(/^[1-9]\d{0,11}$/, 'expected whole cents as text, such as "2500".'),
    currency: z.literal("USD"),
  }),
});

const reference = { id: idSchema, version: z.number().int().min(1).nullish() };

const plainAgent = z.strictObject({ ...reference, type: z.literal("agent") });
const asReference = (given: unknown): unknown => (typeof given === "string" ? { type: "agent", id: given } : given);
export const agentReferenceSchema = z.preprocess(asReference, plainAgent);

const agent = z.preprocess(
  asReference,
  z.discriminatedUnion("type", [
    plainAgent,
    z.strictObject({
      ...reference,
      type: z.literal("agent_with_overrides"),
      model: modelSchema.optional(),
      system: systemSchema,
      tools: toolsSchema.optional(),
      mcp_servers: serversSchema.optional(),
      skills: skillsSchema.optional(),
    }),
  ]),
);

const title = z.string().max(500).nullish();

export const sessionCreateSchema = z.strictObject({
  agent,
  environment_id: idSchema,
  title,
  metadata: metadataSchema.nullish(),
  budget: budget.nullish(),
  resources: z
    .array(z.discriminatedUnion("type", [fileResourceSchema, repository, refused("memory_store", "memory stores")]))
    .max(MAX_RESOURCES)
    .nullish(),
  vault_ids: z.array(idSchema).max(20).nullish(),
  initial_events: initialEventsSchema.nullish(),
  async_tools: z
    .discriminatedUnion("type", [z.strictObject({ type: z.literal("disabled") }), refused("enabled", "async_tools")])
    .nullish(),
});
export type SessionCreate = z.infer<typeof sessionCreateSchema>;

export const sessionUpdateSchema = z.strictObject({
  agent: z.strictObject({ tools: toolsSchema.optional(), mcp_servers: serversSchema.optional() }).optional(),
  title,
  metadata: metadataPatchSchema,
  budget: budget.nullish(),
  vault_ids: lacking("changing a session's vaults. Name them when it is made"),
});
export type SessionUpdate = z.infer<typeof sessionUpdateSchema>;

export const sessionQuerySchema = archiveParams.extend({
  ...createdParams,
  agent_id: idSchema.optional(),
  agent_version: z.coerce.number().int().min(1).max(1_000_000_000).optional(),
  deployment_id: idSchema.optional(),
  memory_store_id: lacking("memory stores"),
  order: z.enum(["asc", "desc"]).default("desc"),
  statuses: z.array(z.enum(["idle", "running", "rescheduling", "terminated"])).optional(),
});
export type SessionQuery = z.infer<typeof sessionQuerySchema>;
