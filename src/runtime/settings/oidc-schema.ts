import { z } from "zod";
import { scopeSchema } from "../../protocol/overview.js";

const text = z.string().trim().min(1, "is empty.");
const httpUrl = z.url({ protocol: /^https?$/, error: "expected an http:// or https:// address." });
const SCOPES = "Choose from read, run, approve and admin.";
const scopes = z.array(scopeSchema, { error: `expected a list of scopes. ${SCOPES}` }).min(1, `is empty. ${SCOPES}`);
const limit = z
  .array(text, { error: "expected a list. Leave it out to allow all." })
  .min(1, "is empty. Leave it out to allow all.")
  .max(100);

const groupSchema = z.union(
  [scopes, z.strictObject({ scopes, agents: limit.optional(), workspaces: limit.optional() })],
  { error: `expected scopes, such as [run, approve], or { scopes, agents, workspaces }. ${SCOPES}` },
);

export const oidcSchema = z.strictObject({
  issuer: httpUrl,
  clientId: z.string({ error: "give the id that the provider has for Longrein." }).trim().min(1, "is empty."),
  clientSecretEnv: text.optional(),
  clientAuth: z.enum(["post", "basic"]).optional(),
  redirectUrl: httpUrl.optional(),
  scopes: z.array(text).optional(),
  groupsClaim: text.optional(),
  sessionHours: z.number().positive().max(8760).optional(),
  groups: z.record(text, groupSchema, { error: "say what each group may do, such as { engineers: [run, approve] }." }),
});
