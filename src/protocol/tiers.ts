import { z } from "zod";

/** From the loosest to the strictest; a tier's number is its position plus one. */
export const TIERS = ["autonomous", "notify", "confirm", "forbidden"] as const;
export const tierSchema = z.enum(TIERS);
export type Tier = z.infer<typeof tierSchema>;

/** What one rule of a policy asks of whoever answers. With neither list, the `approve` scope is enough. */
export const approversSchema = z.object({
  groups: z.array(z.string()).optional().describe("Signed-in people in any of these may answer."),
  tokens: z.array(z.string()).optional().describe("So may the tokens of these names."),
  excludeStarter: z.boolean().optional().describe("Not whoever started or steered the run."),
});
export type Approvers = z.infer<typeof approversSchema>;

export const verdictSchema = z.object({
  tier: tierSchema,
  reason: z.string(),
  rule: z.string(),
  approvers: z.array(approversSchema).optional().describe("Whoever answers must fit every one of these."),
});
export type Verdict = z.infer<typeof verdictSchema>;
