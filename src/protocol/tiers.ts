import { z } from "zod";
import { approversSchema } from "./approvers.js";

/** From the loosest to the strictest; a tier's number is its position plus one. */
export const TIERS = ["autonomous", "notify", "confirm", "forbidden"] as const;
export const tierSchema = z.enum(TIERS);
export type Tier = z.infer<typeof tierSchema>;

export const verdictSchema = z.object({
  tier: tierSchema,
  reason: z.string(),
  rule: z.string(),
  approvers: z.array(approversSchema).optional().describe("Whoever answers must fit every one of these."),
});
export type Verdict = z.infer<typeof verdictSchema>;
