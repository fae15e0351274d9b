import { z } from "zod";
import { archiveParams, createdParams } from "../../../server/managed/pages.js";
import { idSchema, lacking, metadataPatchSchema, metadataSchema, refused } from "./common.js";

const MAX_TOOLS = 256;
const MAX_SERVERS = 20;
const MAX_SKILLS = 64;

const effort = z.enum(["low", "medium", "high", "xhigh", "max"]);
const modelId = z.string().regex(/^[\x21-\x7e]{1,200}$/, "expected a model's name, such as claude-sonnet-5.");

export const modelSchema = z.preprocess(
  (model: string | { id: string }) => (typeof model === "string" ? { id: model } : model),
  z.strictObject({
    id: modelId,
    effort: z.union([effort.transform((type) => ({ type })), z.strictObject({ type: effort })]).nullish(),
    inference_geo: z.literal("global", { error: "Longrein does not support a choice of region." }).nullish(),
    speed: z.literal("standard", { error: "Longrein does not support fast mode." }).nullish(),
  }),
);

const policy = z.strictObject({ type: z.enum(["always_allow", "always_ask", "auto"]) }).nullish();
const settings = { enabled: z.boolean().nullish(), permission_policy: policy };
const serverName = z
  .string()
  .min(1)
  .max(255)
  .regex(/^[^\0]*$/, "must not hold a NUL character");
const hosts = z
  .array(z.string().regex(/^[\p{L}\p{N}.-]{1,253}$/u, "expected a plain host name, such as docs.example.com."))
  .min(1)
  .max(64)
  .optional();

const toolConfig = z.discriminatedUnion("name", [
  z.strictObject({
    ...settings,
    name: z.enum(["bash", "read", "write", "edit", "glob", "grep"]),
    type: z.string().optional(),
  }),
  z
    .strictObject({
      ...settings,
      name: z.literal("web_fetch"),
      type: z.string().optional(),
      allowed_domains: hosts,
      blocked_domains: hosts,
      max_content_tokens: lacking("a limit on what web_fetch reads"),
      url_sources: lacking("web_fetch's url_sources"),
    })
    .refine(
      (config) => !(config.allowed_domains && config.blocked_domains),
      "give allowed_domains or blocked_domains, not both.",
    ),
  z.strictObject({
    ...settings,
    name: z.literal("web_search"),
    type: z.string().optional(),
    allowed_domains: lacking("domain lists for web_search"),
    blocked_domains: lacking("domain lists for web_search"),
    user_location: lacking("web_search's user_location"),
  }),
]);

const tool = z.discriminatedUnion("type", [
  z.strictObject({
    type: z.literal("agent_toolset_20260401"),
    default_config: z.strictObject(settings).nullish(),
    configs: z.array(toolConfig).max(MAX_TOOLS).nullish(),
  }),
  z.strictObject({
    type: z.literal("mcp_toolset"),
    mcp_server_name: serverName,
    default_config: z.strictObject(settings).nullish(),
    configs: z
      .array(z.strictObject({ ...settings, name: z.string().min(1).max(128) }))
      .max(MAX_TOOLS)
      .nullish(),
  }),
  z.strictObject({
    type: z.literal("custom"),
    name: z.string().regex(/^[\w-]{1,128}$/, "use up to 128 letters, digits, - and _."),
    description: z.string(),
    input_schema: z.looseObject({
      type: z.literal("object").default("object"),
      properties: z.record(z.string(), z.unknown()).nullish(),
      required: z.array(z.string()).nullish(),
    }),
    permission_policy: policy,
  }),
]);
export type ToolParams = z.infer<typeof tool>;

export const toolsSchema = z.array(tool).max(MAX_TOOLS);

export const serversSchema = z
  .array(
    z.strictObject({
      type: z.literal("url"),
      name: serverName,
      url: z.url({ protocol: /^https?$/, error: "expected an http:// or https:// address." }).max(2048),
    }),
  )
  .max(MAX_SERVERS);

export const skillsSchema = z
  .array(
    z.discriminatedUnion("type", [
      z.strictObject({ type: z.literal("custom"), skill_id: idSchema, version: idSchema.nullish() }),
      refused("anthropic", "Anthropic's own skills, which it does not ship. Upload the skill as a custom one"),
    ]),
  )
  .max(MAX_SKILLS);

export const systemSchema = z.string().max(100_000).nullish();

const identity = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("service_account") }),
  refused("aws_role", "an aws_role identity"),
]);

export const agentUpdateSchema = z.strictObject({
  name: z.string().min(1).max(256).optional(),
  model: modelSchema.optional(),
  description: z.string().max(2048).nullish(),
  system: systemSchema,
  tools: toolsSchema.nullish(),
  mcp_servers: serversSchema.nullish(),
  skills: skillsSchema.nullish(),
  metadata: metadataPatchSchema,
  execution_identity: identity.nullish(),
  multiagent: lacking("multiagent"),
  version: z.number().int().min(1).optional(),
});
export type AgentUpdate = z.infer<typeof agentUpdateSchema>;

export const agentCreateSchema = agentUpdateSchema
  .omit({ version: true })
  .required({ name: true, model: true })
  .extend({ metadata: metadataSchema.nullish() });
export type AgentCreate = z.infer<typeof agentCreateSchema>;

export const agentReadSchema = z.strictObject({ version: z.coerce.number().int().min(1).optional() });

export const agentQuerySchema = archiveParams.extend({
  "created_at[gte]": createdParams["created_at[gte]"],
  "created_at[lte]": createdParams["created_at[lte]"],
});
export type AgentQuery = z.infer<typeof agentQuerySchema>;
