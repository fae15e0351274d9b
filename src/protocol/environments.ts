import { z } from "zod";
import { type DefinitionsApi, labelFields, mapOf, newFields, replacingFields, storedFields } from "./definitions.js";

const path = z.string().min(1).max(4096);
const positive = z.number().int().min(1);
const shellText = z.string().regex(/^[^\0]*$/, "must not hold a NUL character");

export const variableNameSchema = z
  .string()
  .max(256)
  .regex(/^[A-Za-z_]\w*$/, "expected the name of a variable, such as API_KEY");
export const domainSchema = z
  .string()
  .max(300)
  .regex(/^(\*\.)?[^\s/*]+$/, "expected a host name, such as example.org or *.example.org");
export const httpUrlSchema = z
  .url({ protocol: /^https?$/, error: "expected an http:// or https:// address" })
  .max(2048);

const viewSchema = z.enum(["machine", "system"]);

export const environmentFieldsSchema = z.strictObject({
  ...labelFields,
  env: mapOf(variableNameSchema, shellText.max(32_768), 200).optional(),
  allowedDomains: z.array(domainSchema).max(1000).optional(),
  otherHosts: z
    .enum(["ask", "allow", "deny"])
    .optional()
    .describe("For a public host that a command wants and `allowedDomains` lacks. By default the policy says."),
  credentials: z
    .array(
      z.strictObject({
        url: httpUrlSchema,
        tokenEnv: variableNameSchema.optional(),
        username: z.string().min(1).max(256).optional(),
        fromGit: z.boolean().optional(),
        as: variableNameSchema.optional(),
      }),
    )
    .max(100)
    .optional()
    .describe("The operator's only. Anyone's secrets can be in a vault."),
  view: viewSchema.optional(),
  mounts: z
    .array(z.union([path, z.strictObject({ path, writable: z.boolean().optional() })]))
    .max(100)
    .optional()
    .describe("The operator's only."),
  setup: shellText.max(65_536).optional(),
  limits: z
    .strictObject({ memoryMb: positive.min(64), processes: positive.min(32).max(4_194_304), diskMb: positive })
    .partial()
    .optional(),
});
export type EnvironmentFields = z.infer<typeof environmentFieldsSchema>;

export const newEnvironmentSchema = environmentFieldsSchema.extend(newFields);
export const environmentUpdateSchema = environmentFieldsSchema.extend(replacingFields);

export const storedEnvironmentSchema = z.object({
  ...storedFields,
  definition: environmentFieldsSchema.describe("As it was given. Only an admin sees the values of `env`."),
});
export type StoredEnvironment = z.infer<typeof storedEnvironmentSchema>;

/** One of the settings has only its name. */
export const environmentSummarySchema = storedEnvironmentSchema.partial().required({ name: true });
export type EnvironmentSummary = z.infer<typeof environmentSummarySchema>;

export type EnvironmentsApi = DefinitionsApi<EnvironmentFields, EnvironmentSummary, StoredEnvironment>;
