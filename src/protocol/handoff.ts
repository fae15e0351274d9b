import { z } from "zod";
import { fileChangeSchema } from "./changes.js";

const MAX_SUMMARY_LENGTH = 2000;
const MAX_REASON_LENGTH = 300;
const MAX_NOTES_LENGTH = 20_000;
const MAX_LISTED_ITEMS = 1000;
const MAX_ITEM_LENGTH = 4096;

export const HANDOFF_STATUSES = ["VERIFIED", "UNVERIFIED", "PARTIAL", "BLOCKED"] as const;
const ROUTING_DECISIONS = ["advance", "loop", "terminate", "branch"] as const;

const item = z.string().max(MAX_ITEM_LENGTH);
const items = z.array(item).max(MAX_LISTED_ITEMS);
const confidence = z.number().min(0).max(1).describe("From 0, a guess, to 1, certain.");

export const changedFileSchema = fileChangeSchema
  .pick({ path: true, status: true, additions: true, deletions: true })
  .partial({ additions: true, deletions: true });
export type ChangedFile = z.infer<typeof changedFileSchema>;

/** What one step tells the steps after it. */
export const handoffSchema = z.object({
  step_id: item,
  flow_key: item,
  run_id: item,
  status: z
    .enum(HANDOFF_STATUSES)
    .describe(
      "VERIFIED: done, and checked. UNVERIFIED: not checked, or a check failed. PARTIAL: some is left. BLOCKED: cannot go on without a person.",
    ),
  summary: z.string().max(MAX_SUMMARY_LENGTH).describe("What was done and found, for a reader who saw none of it."),
  confidence,
  artifacts: z
    .union([items, z.record(item, item)])
    .optional()
    .describe("The paths of what the step produced, as a list or by name."),
  file_changes: z.array(changedFileSchema).optional().describe("Measured by Longrein. Leave it out."),
  proposed_next_step: item.nullable().optional(),
  notes_for_next_step: z.string().max(MAX_NOTES_LENGTH).optional(),
  can_further_iteration_help: z.boolean().optional().describe("Whether another attempt could do better."),
  timestamp: item.optional().describe("Set by Longrein. Leave it out."),
});
export type Handoff = z.infer<typeof handoffSchema>;
export type HandoffStatus = Handoff["status"];

/** Where a step wants the flow to go next. */
export const routingSignalSchema = z.object({
  decision: z.enum(ROUTING_DECISIONS),
  reason: z.string().max(MAX_REASON_LENGTH),
  confidence,
  needs_human: z.boolean().describe("Whether a person must decide before the flow goes on."),
  next_step_id: item.nullable().optional(),
  route: item.nullable().optional().describe("With the decision branch: the name of the route."),
  factors_considered: items.optional(),
  risks_identified: items.optional(),
});
export type RoutingSignal = z.infer<typeof routingSignalSchema>;
