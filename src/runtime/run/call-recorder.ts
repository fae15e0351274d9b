import { MAX_TOOL_OUTPUT_LENGTH } from "../../protocol/client-tools.js";
import type { EventPayload, ToolInput } from "../../protocol/events.js";
import type { Verdict } from "../../protocol/tiers.js";
import { findAllowed } from "../../store/audit.js";
import type { StoredWait } from "../../store/records.js";
import type { Store } from "../../store/store.js";
import { findResultWait, findWait, insertWait, type Wait } from "../../store/waits.js";
import { shorten } from "../../util/text.js";
import { settle } from "../waits/settle.js";
import type { CallAudit, Journal } from "./journal.js";
import type { Call } from "./recap.js";
import { reportOnWork } from "./subagents/work.js";

const DECISIONS = { approved: "approve", denied: "deny", expired: "expired", cancelled: "cancelled" } as const;

const OUTCOME_UNKNOWN =
  "Outcome unknown: this call had started when its process stopped, and it was not run again. It may have done all, " +
  "part or none of its work. Check the state of things before you repeat it.";

const NO_RESULT = {
  expired: "The program that runs this tool sent no result in time.",
  withdrawn: "The run stopped before the program that runs this tool sent a result.",
  doubt: "It may have done all, part or none of its work. Check the state of things before you repeat it.",
};

/** Why a call was allowed or refused. */
export type Grounds = Partial<Verdict> &
  Pick<CallAudit, "input" | "sandbox" | "cwd" | "decision" | "approver" | "answeredBy">;

/** How the call's approval was answered, if it was. A timeout or a cancel has no approver. */
export function answerTo({ wait }: Call): Pick<Grounds, "decision" | "approver"> {
  const { decision, by } = wait?.answer ?? {};
  return { decision, approver: decision === "approve" || decision === "deny" ? by : undefined };
}

/** Records each step in a tool call's life, in the log and the audit trail together. */
export class CallRecorder {
  /** Those on which each running call was allowed. The record of its end repeats them. */
  readonly #grounds = new WeakMap<Call, Grounds>();

  constructor(
    private readonly store: Store,
    private readonly journal: Journal,
  ) {}

  /** A call that is served again after a pause is already in the log. */
  asked({ parentToolId, ...payload }: EventPayload<"ui.tool.call"> & Pick<Call, "parentToolId">): Call {
    const { calls } = this.journal.recap;
    const known = calls.get(payload.toolId);
    if (!known || known.outcome) this.journal.emit({ type: "ui.tool.call", payload, parentToolId });
    const call = calls.get(payload.toolId);
    if (!call) throw new Error(`The call ${payload.toolId} was not recorded.`);
    return call;
  }

  waitBegan(call: Call, request: StoredWait, grounds: Grounds): void {
    const { journal } = this;
    const { id, thread_id } = journal.run;
    journal.emit({ type: "approval.requested", payload: request.shown, parentToolId: call.parentToolId });
    journal.write((trx) => insertWait(trx, id, thread_id, request));
    journal.announce({ kind: "approval", approvalId: request.shown.approvalId, threadId: thread_id, settled: false });
    journal.setStatus("waiting");
    this.#audit(call, "asked", grounds);
  }

  /** Asks the client for the result of a call that has just been recorded as started. Both are one commit. */
  handedOver(call: Call, request: StoredWait): void {
    const { journal } = this;
    const { toolId, toolName, input, parentToolId } = call;
    journal.emit({ type: "tool.requested", payload: { toolId, toolName, input }, parentToolId });
    journal.write((trx) => insertWait(trx, journal.run.id, journal.run.thread_id, request));
    journal.setStatus("waiting");
  }

  /** Logs the answer, if the wait has one that the log lacks. A client's answer is also the call's outcome. */
  waitEnded(call: Call, wait: Wait): void {
    const { id, status, resolvedBy, answer } = wait;
    if (status === "pending" || !call.wait?.open || call.outcome) return;
    const payload = { approvalId: id, decision: DECISIONS[status], by: resolvedBy ?? "system", remark: answer.reason };
    if (wait.handedOver) this.#answeredByClient(call, wait);
    else this.journal.emit({ type: "approval.resolved", payload, parentToolId: call.parentToolId });
    if (!this.journal.recap.isWaiting) this.journal.setStatus("running");
  }

  async waitOf({ wait, toolId }: Call): Promise<Wait | undefined> {
    const { db } = this.store;
    return wait && ("id" in wait ? findWait(db, wait.id) : findResultWait(db, this.journal.run.id, toolId));
  }

  /** Cancels the call's wait, unless an answer got there first. */
  async withdrawWait(call: Call): Promise<void> {
    if (!call.wait?.open) return;
    await this.journal.flush();
    const pending = await this.waitOf(call);
    if (!pending) return;
    const settled =
      (await settle(this.store, pending, { status: "cancelled", by: "system" })) ?? (await this.waitOf(call));
    if (settled) this.waitEnded(call, settled);
  }

  refused(call: Call, reason: string, grounds: Grounds = {}): void {
    if (call.outcome) return;
    const { toolId, toolName, parentToolId } = call;
    this.journal.emit({
      type: "ui.tool.blocked",
      payload: { toolId, toolName, reason, rule: grounds.rule },
      parentToolId,
    });
    this.#audit(call, "refused", { ...grounds, reason });
  }

  started(call: Call, input: ToolInput, grounds: Grounds & Verdict): void {
    const { toolId, toolName, parentToolId } = call;
    const rememberedFrom = grounds.decision === "remembered" ? grounds.approver : undefined;
    this.journal.emit({
      type: "ui.tool.call.start",
      payload: { toolId, toolName, input, tier: grounds.tier, rememberedFrom },
      parentToolId,
    });
    this.#grounds.set(call, { ...grounds, input });
    this.#audit(call, "allowed", { ...grounds, input });
    this.journal.makeDurable();
  }

  /** For a subagent that goes on in a new engine. */
  async resumed(call: Call): Promise<void> {
    this.#grounds.set(call, await this.#storedGrounds(call));
  }

  finished(call: Call, output: string, isError: boolean, diff?: string): void {
    const { toolId, toolName, parentToolId } = call;
    const payload = {
      toolId,
      toolName,
      output: shorten(output, MAX_TOOL_OUTPUT_LENGTH),
      isError,
      diff: diff && shorten(diff, MAX_TOOL_OUTPUT_LENGTH),
    };
    this.journal.emit({ type: "ui.tool.result", payload, parentToolId });
    this.#audit(call, isError ? "failed" : "succeeded", this.#grounds.get(call) ?? answerTo(call));
    if (this.journal.run.crashes > 0) this.journal.update({ crashes: 0 });
  }

  /** Closes a call that will get no answer. `reason` is for one that never started. */
  async abandon(call: Call, reason: string): Promise<void> {
    const grounds = call.started ? (this.#grounds.get(call) ?? (await this.#storedGrounds(call))) : {};
    await this.withdrawWait(call);
    if (call.outcome) return;
    if (!call.started) return this.refused(call, reason, answerTo(call));
    const { toolId, toolName, parentToolId } = call;
    const output = `${OUTCOME_UNKNOWN}\n\n${reportOnWork(this.journal.recap, call)}`.trim();
    const payload = { toolId, toolName, output, isError: true, outcomeUnknown: true };
    this.journal.emit({ type: "ui.tool.result", payload, parentToolId });
    this.#audit(call, "unknown", grounds);
  }

  #answeredByClient(call: Call, { status, answer: { result }, resolvedBy, handedOver }: Wait): void {
    const { toolId, toolName, parentToolId } = call;
    const answeredBy = (result && resolvedBy) ?? undefined;
    const lack = `Outcome unknown. ${status === "expired" ? NO_RESULT.expired : NO_RESULT.withdrawn} ${NO_RESULT.doubt}`;
    const outcome = result ? { ...result, answeredBy } : { output: lack, isError: true, outcomeUnknown: true };
    this.journal.emit({ type: "ui.tool.result", payload: { toolId, toolName, ...outcome }, parentToolId });
    this.#audit(call, result ? (result.isError ? "failed" : "succeeded") : "unknown", { ...handedOver, answeredBy });
    if (this.journal.run.crashes > 0) this.journal.update({ crashes: 0 });
  }

  /** For a call that an earlier claim of the run started. */
  async #storedGrounds({ toolId }: Call): Promise<Grounds> {
    const { tier, rule, reason, sandbox, cwd, decision, approver } =
      (await findAllowed(this.store.db, this.journal.run.id, toolId)) ?? {};
    return { tier, rule, reason, sandbox, cwd, decision, approver };
  }

  #audit({ toolId, toolName, input }: Call, outcome: CallAudit["outcome"], grounds: Grounds): void {
    this.journal.audit({ toolId, toolName, outcome, input, ...grounds });
  }
}
