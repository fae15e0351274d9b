import { z } from "zod";
import { isolationSchema } from "./branches.js";
import { clientToolsSchema } from "./client-tools.js";
import { effortSchema } from "./control-schemas.js";
import { MAX_TURNS } from "./controls.js";
import {
  blanked,
  type DefinitionsApi,
  labelFields,
  mapOf,
  newFields,
  REDACTED,
  replacingFields,
  storedFields,
} from "./definitions.js";
import { MAX_APPROVAL_SECONDS, MAX_PROMPT_LENGTH, nameSchema } from "./runs.js";
import { tierSchema } from "./tiers.js";

const MAX_CALL_SECONDS = 7 * 86_400;
const positive = z.number().int().min(1);
const names = z.array(nameSchema).max(1000);
const word = z.string().max(8192);
const timeout = positive
  .min(1000)
  .max(MAX_CALL_SECONDS * 1000)
  .optional();

const serverSchema = z.union(
  [
    z.boolean(),
    z.strictObject({
      type: z.enum(["http", "sse"]).optional(),
      url: z.string().max(2048),
      headers: mapOf(nameSchema, word, 50).optional(),
      timeout,
    }),
    z.strictObject({
      type: z.literal("stdio").optional(),
      command: word.min(1),
      args: z.array(word).max(200).optional(),
      env: mapOf(nameSchema, word, 200).optional(),
      timeout,
      adapt: z.boolean().optional(),
    }),
  ],
  { error: "expected true, { url, type?, headers?, timeout? } or { command, args?, env?, timeout? }" },
);

/** What a thread may have otherwise than its agent. Each field replaces the agent's whole. */
export const agentOverridesSchema = z.strictObject({
  model: nameSchema.optional(),
  models: names.optional(),
  effort: effortSchema.optional(),
  fallbackModel: nameSchema.optional(),
  systemPrompt: z.string().max(MAX_PROMPT_LENGTH).optional(),
  tools: names.optional(),
  clientTools: clientToolsSchema.optional(),
  toolTiers: mapOf(nameSchema, tierSchema, 1000)
    .optional()
    .describe("By a tool's name, which may hold `*`; the longest match counts. What the policy forbids stays so."),
  skills: names.optional(),
  mcpServers: mapOf(nameSchema, serverSchema, 50)
    .optional()
    .describe("`true` names a built-in server, or one of agent `default`'s. A `command` is the operator's only."),
  policy: nameSchema.optional().describe("A preset or, for the operator, a policy file that the settings name."),
  memory: z.boolean().optional(),
  mcpTimeoutSeconds: positive.max(MAX_CALL_SECONDS).optional(),
  promptCache: z.enum(["5m", "1h"]).optional(),
  maxTurns: z
    .union([positive.max(MAX_TURNS), z.literal("unlimited")], {
      error: `expected a whole number up to ${MAX_TURNS}, or "unlimited"`,
    })
    .optional(),
  maxBudgetUsd: z.number().positive().optional(),
  dailyBudgetUsd: z.number().positive().optional(),
  approvalTimeoutSeconds: z.number().positive().max(MAX_APPROVAL_SECONDS).optional(),
  annotations: labelFields.annotations,
});
export type AgentOverrides = z.infer<typeof agentOverridesSchema>;

/** What is left out is as in agent `default`. */
export const agentFieldsSchema = agentOverridesSchema.extend({
  ...labelFields,
  environment: nameSchema.optional(),
  isolation: isolationSchema.optional(),
  copyIgnored: names.optional(),
});
export type AgentFields = z.infer<typeof agentFieldsSchema>;

/** Headers, arguments and variables may hold secrets. */
export function withoutServerSecrets<Fields extends AgentOverrides>(fields: Fields): Fields {
  if (!fields.mcpServers) return fields;
  const servers = Object.entries(fields.mcpServers).map(([name, server]) => {
    if (typeof server === "boolean") return [name, server];
    if ("url" in server) return [name, { ...server, headers: blanked(server.headers) }];
    return [name, { ...server, args: server.args?.map(() => REDACTED), env: blanked(server.env) }];
  });
  return { ...fields, mcpServers: Object.fromEntries(servers) };
}

export const newAgentSchema = agentFieldsSchema.extend(newFields);
export const agentUpdateSchema = agentFieldsSchema.extend(replacingFields);

const inEffect = {
  model: z.string(),
  models: z.array(z.string()).optional().describe("The others that a run may choose. Without it, any."),
  effort: effortSchema.optional(),
  fallbackModel: z.string().optional(),
  policy: z.string(),
  tools: z.array(z.string()),
  mcpServers: z.array(z.string()),
  memory: z.boolean(),
  isolation: isolationSchema.describe("That of a thread which names none."),
  maxTurns: z.number().describe("With no limit, the largest safe integer."),
  maxBudgetUsd: z.number().nullable(),
};

const storedSchema = z.object({
  ...storedFields,
  definition: agentFieldsSchema.describe("As it was given. Only an admin sees its servers' headers and variables."),
});

export const storedAgentSchema = storedSchema.extend(inEffect);
export type StoredAgent = z.infer<typeof storedAgentSchema>;

/** One of the settings has no `version`, nor what goes with one. */
export const agentSummarySchema = storedSchema.partial().required({ name: true }).extend(inEffect);
export type AgentSummary = z.infer<typeof agentSummarySchema>;

export type AgentsApi = DefinitionsApi<AgentFields, AgentSummary, StoredAgent>;
