import { randomUUID } from "node:crypto";
import type { AuditEntry } from "../../protocol/audit.js";
import { messageOf } from "../../protocol/errors.js";
import type { ToolInput } from "../../protocol/events.js";
import type { Context } from "../../runtime/context.js";
import { appendAudit } from "../../store/audit.js";
import { now } from "../../store/schema.js";
import type { ThreadRow } from "../../store/threads.js";

/** Who asked, and on whose word. A run's own update is `remembered`: it rests on the approval that opened the request. */
export type Authority = Pick<AuditEntry, "runId" | "startedBy" | "approver"> & { decision: "approve" | "remembered" };

/** Does `work` once the audit has it as allowed, and records how it ended, with the facts that it gives. */
export async function audited(
  { store, redact }: Context,
  thread: ThreadRow,
  authority: Authority,
  input: ToolInput,
  work: () => Promise<ToolInput>,
): Promise<void> {
  const call = { threadId: thread.id, agent: thread.agent, workingDirectory: thread.workspace, ...authority, input };
  const toolId = randomUUID();
  const record = (more: Pick<AuditEntry, "outcome" | "reason" | "input">): Promise<void> => {
    const entry: AuditEntry = {
      at: now(),
      toolId,
      toolName: "PullRequest",
      tenant: thread.tenant ?? undefined,
      ...call,
      ...more,
    };
    return store.transaction((trx) => appendAudit(trx, [redact(JSON.stringify(entry))]), {
      durable: entry.outcome === "allowed",
    });
  };
  await record({ outcome: "allowed" });
  const done = await work().catch(async (error: unknown) => {
    await record({ outcome: "failed", reason: messageOf(error) });
    throw error;
  });
  await record({ outcome: "succeeded", input: { ...input, ...done } });
}
