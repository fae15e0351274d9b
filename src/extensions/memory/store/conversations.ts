import { sql } from "kysely";
import type { MemoryOwner } from "../../../protocol/memories.js";
import type { RunResult, StoredRequest } from "../../../store/records.js";
import { type Db, fromJson } from "../../../store/schema.js";
import { hiddenFrom, isTenants, type Visibility, visibleIn } from "../../../store/visibility.js";

export interface Exchange {
  at: string;
  prompt: string;
  answer: string;
}

/** From the owner's latest thread that got an answer: its first exchange and its `latest` last ones, in order. */
export async function lastConversation(
  db: Db,
  { agent, userId, tenant }: MemoryOwner,
  latest: number,
  visibility: Visibility,
): Promise<Exchange[]> {
  const answered = db.selectFrom("runs").where("runs.status", "=", "completed").where("runs.rewound", "=", 0);
  const thread = await answered
    .innerJoin("threads", "threads.id", "runs.thread_id")
    .select("threads.id")
    .where("threads.agent", "=", agent)
    .where("threads.user_id", userId === "" ? "is" : "=", userId || null)
    .where(isTenants("threads.tenant", tenant ?? null))
    .where(visibleIn("threads", visibility))
    // A token sees hidden threads, but its new thread is seen by everyone.
    .where(sql<boolean>`not ${hiddenFrom("threads", visibility.person ?? { id: "" })}`)
    .orderBy("threads.updated_at", "desc")
    .limit(1)
    .executeTakeFirst();
  if (!thread) return [];

  const runs = answered
    .innerJoin("run_contents", "run_contents.run_id", "runs.id")
    .select(["position", "created_at", "request", "result"])
    .where("thread_id", "=", thread.id);
  const last = (await runs.orderBy("position", "desc").limit(latest).execute()).reverse();
  const first = await runs
    .where("position", "<", last[0]?.position ?? 0)
    .orderBy("position")
    .limit(1)
    .execute();
  return [...first, ...last].map(({ created_at, request, result }) => ({
    at: created_at,
    prompt: fromJson<StoredRequest>(request).prompt,
    answer: result === null ? "" : fromJson<RunResult>(result).text,
  }));
}
