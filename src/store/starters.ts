import { readRequest } from "./runs.js";
import type { Db } from "./schema.js";

/** A token or a person. One name may be a person's, the operator's token's and each tenant's token's. */
export interface Starter {
  name: string;
  tenant?: string | undefined;
  personId?: string | undefined;
}

/** Their ids, the newest first. */
export async function unfinishedRunsOf(db: Db, { name, tenant, personId }: Starter): Promise<string[]> {
  const named = await db
    .selectFrom("runs")
    .innerJoin("threads", "threads.id", "runs.thread_id")
    .select(["runs.id", "threads.tenant"])
    .where("ended_at", "is", null)
    .where("started_by", "=", name)
    .orderBy("runs.created_at", "desc")
    .orderBy("position", "desc")
    .execute();
  const ids: string[] = [];
  for (const run of named) {
    const { request } = await readRequest(db, run.id);
    const startersTenant = request.byOperator ? undefined : (run.tenant ?? undefined);
    if (request.personId === personId && startersTenant === tenant) ids.push(run.id);
  }
  return ids;
}
