import { z } from "zod";
import type { Page, PageQuery } from "./paging.js";

/** It names a folder too. */
export const tenantNameSchema = z
  .string()
  .regex(/^[a-z\d][\w.-]{0,63}$/i, "must be 1 to 64 letters, digits or _.- and begin with a letter or a digit.");

const dollars = z.number().min(0).max(1e9);

export const tenantLimitsShape = {
  runsAtOnce: z.number().int().min(1).max(100_000).describe("On all servers together. Its other runs wait their turn."),
  queuedRuns: z.number().int().min(1).max(1_000_000).describe("Past this many waiting, a new run is refused."),
  threads: z.number().int().min(1).max(1e9).describe("Past this many, a new one is refused until some are deleted."),
  threadsPerMinute: z.number().int().min(1).max(1e6).describe("New threads and forks, on all servers together."),
  dailyBudgetUsd: dollars.describe("For all of its runs in one UTC day."),
  monthlyBudgetUsd: dollars.describe("For all of its runs in one UTC month."),
  diskMb: z.number().int().min(1).max(1e9).describe("For its workspaces, copies and threads' own folders together."),
};
const { runsAtOnce, queuedRuns, threads, threadsPerMinute, dailyBudgetUsd, monthlyBudgetUsd, diskMb } =
  tenantLimitsShape;

const tenantLimitsSchema = z.object({
  runsAtOnce,
  queuedRuns,
  threads,
  threadsPerMinute,
  dailyBudgetUsd: dailyBudgetUsd.nullable(),
  monthlyBudgetUsd: monthlyBudgetUsd.nullable(),
  diskMb: diskMb.nullable(),
});
export type TenantLimits = z.infer<typeof tenantLimitsSchema>;

export const tenantPatchSchema = z.strictObject({
  limits: z
    .strictObject({
      ...tenantLimitsSchema.shape,
      runsAtOnce: runsAtOnce.nullable(),
      queuedRuns: queuedRuns.nullable(),
      threads: threads.nullable(),
      threadsPerMinute: threadsPerMinute.nullable(),
    })
    .partial()
    .describe("What is left out stays. Null goes back to what the settings give every tenant."),
});
export type TenantPatch = z.infer<typeof tenantPatchSchema>;

export const tenantSchema = z.object({
  name: z.string(),
  limits: tenantLimitsSchema,
  spent: z.object({ todayUsd: z.number(), thisMonthUsd: z.number() }),
  deleting: z.boolean().describe("Its deletion is under way, or was cut short. Deleting it again finishes that."),
  createdAt: z.string(),
});
export type Tenant = z.infer<typeof tenantSchema>;

export const userOwnerSchema = z.strictObject({
  tenant: tenantNameSchema.optional().describe("For the operator: whose user it is, if a tenant's."),
});

export interface TenantsApi {
  /** A tenant's token finds only its own. */
  list(query?: PageQuery): Promise<Page<Tenant>>;
  get(name: string): Promise<Tenant>;
  update(name: string, patch: TenantPatch): Promise<Tenant>;
  /** Removes its tokens, threads, files and all else but its audit records and usage figures. The name stays taken. */
  delete(name: string): Promise<void>;
}

export interface UsersApi {
  /** Removes the threads, flow runs, memories and credentials of this `userId`, and its name from the usage figures. */
  delete(userId: string, owner?: z.input<typeof userOwnerSchema>): Promise<void>;
}
