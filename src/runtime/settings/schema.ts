import { z } from "zod";
import { automationFieldsSchema, automationPromptSchema } from "../../protocol/automations.js";
import { isolationSchema } from "../../protocol/branches.js";
import { clientToolListOf, clientToolSchema } from "../../protocol/client-tools.js";
import { effortSchema } from "../../protocol/control-schemas.js";
import { type Effort, MAX_TURNS } from "../../protocol/controls.js";
import { isRecord } from "../../protocol/errors.js";
import { FORGE_KINDS } from "../../protocol/pull-requests.js";
import { MAX_APPROVAL_SECONDS } from "../../protocol/runs.js";
import { tenantLimitsShape } from "../../protocol/tenants.js";
import { WEBHOOK_EVENTS } from "../../protocol/webhooks.js";
import type { McpServerConfig } from "../../sdk/index.js";
import { FREE_TEXT } from "../../util/as-typed.js";
import { oidcSchema } from "./oidc-schema.js";
import { previewUrlSchema } from "./previews.js";

/** A timer of more than about 24 days would fire at once. */
const MAX_TIMER_SECONDS = 7 * 86_400;
const MAX_ENGINES = 1024;

const text = z.string().trim().min(1, "is empty.");
const texts = z.array(text, { error: "expected a list, such as [a, b]." });
const positive = z.number().int().min(1);
const timerSeconds = z.number().min(0).max(MAX_TIMER_SECONDS);
const approvalSeconds = z.number().positive().max(MAX_APPROVAL_SECONDS);
const httpUrl = z.url({ protocol: /^https?$/, error: "expected an http:// or https:// address." });
/** What a program is given. Options in code may have a number or a boolean here. */
const word = z
  .union([z.string().meta(FREE_TEXT), z.number(), z.boolean()], {
    error: "expected text. Put it in quotes if it begins with { or [.",
  })
  .transform(String);

const SANDBOX_MODES = ["auto", "required", "off"] as const;
const sandboxMode = z.preprocess(
  (mode: (typeof SANDBOX_MODES)[number]) => String(mode).toLowerCase(),
  z.enum(SANDBOX_MODES),
);
const VIEWS = ["machine", "system"] as const;
const view = z.preprocess((name: (typeof VIEWS)[number]) => String(name).toLowerCase(), z.enum(VIEWS));
const forgeKind = z.preprocess((kind: (typeof FORGE_KINDS)[number]) => String(kind).toLowerCase(), z.enum(FORGE_KINDS));

export const originSchema = httpUrl.transform((url) => new URL(url).origin);
const domain = text.regex(/^(\*\.)?[^\s/*]+$/, "expected a host name, such as example.org or *.example.org.");

const ofAnyServer = {
  timeout: positive
    .min(1000, "expected milliseconds, at least 1000.")
    .max(MAX_TIMER_SECONDS * 1000)
    .optional(),
  adapt: z.boolean().optional(),
};
const remote = { ...ofAnyServer, url: text, headers: z.record(z.string(), word).optional() };
export const mcpServerSchema = z.discriminatedUnion(
  "type",
  [
    z.strictObject({
      ...ofAnyServer,
      type: z.literal("stdio").optional(),
      command: z.string({ error: "a server needs a command, or a type (http or sse) and a url." }).min(1),
      args: z.array(word, { error: "expected a list, such as [--port, 8080]." }).nullish(),
      env: z.record(z.string(), word).optional(),
    }),
    z.strictObject({ type: z.literal("http"), ...remote }),
    z.strictObject({ type: z.literal("sse"), ...remote }),
  ],
  { error: "expected a server of type stdio, http or sse." },
);

/** Entries are checked where they are used, since what is valid depends on the name and on where it was given. */
const mcpEntry = z.union([
  z.boolean(),
  z.null(),
  mcpServerSchema,
  z.custom<McpServerConfig | "builtin" | Record<string, never>>(),
]);

const variableName = z.string().regex(/^[A-Za-z_]\w*$/, "expected the name of a variable, such as API_KEY.");

const environmentSchema = z.strictObject({
  env: z.record(variableName, word.pipe(z.string().regex(/^[^\0]*$/, "must not hold a NUL character."))).nullish(),
  allowedDomains: z.array(domain).nullish(),
  credentials: z
    .array(
      z.strictObject({
        url: httpUrl,
        tokenEnv: variableName.optional(),
        username: text.optional(),
        fromGit: z.boolean().optional(),
        as: variableName.optional(),
      }),
    )
    .nullish(),
  view: view.optional(),
  mounts: z
    .array(
      z.union([text, z.strictObject({ path: text, writable: z.boolean().optional() })], {
        error: "expected a path, or { path, writable }.",
      }),
    )
    .nullish(),
  setup: word.nullish(),
  limits: z
    .strictObject({ memoryMb: positive.min(64), processes: positive.min(32).max(4_194_304), diskMb: positive })
    .partial()
    .nullish(),
});
export type EnvironmentConfig = z.infer<typeof environmentSchema>;

const agentSchema = z.strictObject({
  model: text.optional(),
  models: texts.optional(),
  effort: z.preprocess((level: Effort) => String(level).toLowerCase(), effortSchema).optional(),
  fallbackModel: text.optional(),
  systemPrompt: z.string().meta(FREE_TEXT).optional(),
  tools: texts.optional(),
  clientTools: clientToolListOf(
    clientToolSchema.extend({ description: clientToolSchema.shape.description.meta(FREE_TEXT) }),
  ).optional(),
  skills: texts.optional(),
  plugins: texts.optional(),
  mcpServers: z.record(z.string(), mcpEntry).nullish(),
  policy: text.optional(),
  environment: text.optional(),
  isolation: isolationSchema.optional(),
  copyIgnored: z.array(text).max(1000).optional(),
  memory: z.boolean().optional(),
  mcpTimeoutSeconds: positive.max(MAX_TIMER_SECONDS).optional(),
  promptCache: z.enum(["5m", "1h"]).optional(),
  maxTurns: positive.max(MAX_TURNS).optional(),
  maxBudgetUsd: z.number().positive().optional(),
  dailyBudgetUsd: z.number().positive().optional(),
  approvalTimeoutSeconds: approvalSeconds.optional(),
});

const automationSchema = automationFieldsSchema.extend({
  prompt: automationPromptSchema.meta(FREE_TEXT).optional(),
  inputs: z.record(z.string(), z.string().meta(FREE_TEXT)).optional(),
});

const dollars = z.number({ error: "expected US dollars for a million tokens, such as 3 or 0.25." }).min(0).max(10_000);
const priceSchema = z.strictObject({
  input: dollars,
  output: dollars,
  cacheRead: dollars.optional(),
  cacheWrite: dollars.optional(),
  cacheWrite1h: dollars.optional(),
});

/** The keys of `longrein.yaml`. A section may be left empty, which YAML reads as null. */
export const configSchema = z.strictObject({
  host: text.optional(),
  port: z.number().int().min(0).max(65_535).optional(),
  allowedHosts: z.array(domain).nullish(),
  allowedOrigins: z.array(originSchema).nullish(),
  previewUrl: previewUrlSchema.nullish(),
  oidc: oidcSchema.nullish(),
  engines: z
    .strictObject({
      spare: z.number().int().min(0).max(MAX_ENGINES),
      max: positive.max(MAX_ENGINES),
      idleSeconds: timerSeconds,
      parkAfterSeconds: timerSeconds,
    })
    .partial()
    .nullish(),
  sandbox: z
    .strictObject({
      mode: sandboxMode,
      allowedDomains: z.array(domain).nullable(),
      idleSeconds: timerSeconds,
      cgroups: texts,
    })
    .partial()
    .nullish(),
  trustedWorkspaces: texts.nullish(),
  plugins: z
    .record(
      z.string(),
      z.union([text, z.strictObject({ path: text, git: text, commit: word }).partial()], {
        error: "expected a folder, or { git, commit, path }.",
      }),
    )
    .nullish(),
  webhooks: z
    .array(
      z.strictObject({
        url: httpUrl,
        secretEnv: z.string({ error: "name the variable that holds the signing secret." }).min(1),
        events: z.array(z.enum(WEBHOOK_EVENTS)).optional(),
      }),
    )
    .nullish(),
  forges: z.array(z.strictObject({ kind: forgeKind, url: httpUrl, tokenEnv: variableName })).nullish(),
  notifications: z
    .strictObject({
      privateHosts: z.array(z.string().regex(/^[^\s/@]+$/, "expected HOST or HOST:PORT, with no http://.")).nullish(),
    })
    .nullish(),
  automations: z.record(z.string(), automationSchema).nullish(),
  gateway: z.strictObject({ approvalTimeoutSeconds: approvalSeconds }).partial().nullish(),
  limits: z
    .strictObject({ requestsPerMinute: positive, queuedRunsPerThread: positive, queuedRuns: positive })
    .partial()
    .nullish(),
  tenants: z.strictObject(tenantLimitsShape).partial().nullish(),
  checkpoints: z
    .strictObject({ maxMb: positive, reserveMb: z.number().int().min(0) })
    .partial()
    .nullish(),
  retentionDays: z.number().positive().max(36_500).optional(),
  prices: z.record(text, priceSchema).nullish(),
  environments: z.record(z.string(), environmentSchema.nullable()).nullish(),
  agents: z.record(z.string(), agentSchema.nullable()).nullish(),
});
export type Config = z.infer<typeof configSchema>;

/** Settings given in code. They beat the environment, which beats `longrein.yaml`; every key of that file is here. */
export interface RuntimeOptions extends z.input<typeof configSchema> {
  /** Used alone when given; otherwise `process.env`. */
  env?: Readonly<Record<string, string | undefined>>;
  /** What relative paths start from, and where `longrein.yaml` is looked for. */
  cwd?: string;
  /** A settings file to use, wherever it lies. */
  config?: string;
  /** Holds the database, the checkpoints and the token. */
  home?: string;
  /** No thread works outside this folder. */
  workspacesRoot?: string;
  /** The admin token. */
  token?: string;
  /** A `postgres://` address; SQLite in the home by default. */
  databaseUrl?: string;
}

export function isInProcessServer(value: unknown): value is McpServerConfig {
  return isRecord(value) && value.type === "sdk" && typeof value.instance === "object";
}
