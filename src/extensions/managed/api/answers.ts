import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { toolResultSchema } from "../../../protocol/client-tools.js";
import { codeOf, LongreinError } from "../../../protocol/errors.js";
import { parseRequest } from "../../../protocol/parse.js";
import { confirmationIdOf, resultIdOf, textBlocks } from "../events/calls.js";
import type { OpenCall } from "../events/progress.js";
import { progressOf } from "../events/session-log.js";
import { invalid, missing, sessionIdOf } from "../ids.js";
import type { SessionRow } from "../store/tables.js";
import type { Caller } from "./caller.js";
import { Inbox, type Input, PATIENCE_MS, type Step } from "./inbox.js";
import { outputOf } from "./prompts.js";

const LOOK_MS = 25;

function callOf(session: SessionRow, eventId: string): OpenCall | undefined {
  return progressOf(session).calls.find((call) => call.eventId === eventId);
}

function answeredAlready(id: string): LongreinError {
  return new LongreinError("conflict", "already_answered", `The call ${id} has had another answer, or has ended.`);
}

/** Confirmations and custom tools' results. Each has an id that follows from its call's, so a repeat finds the first. */
export class Answers {
  readonly #inbox: Inbox;

  constructor(
    private readonly caller: Caller,
    private readonly session: SessionRow,
  ) {
    this.#inbox = new Inbox(caller, session.thread_id);
  }

  async checkConfirmation({ tool_use_id, result, deny_message }: Input<"user.tool_confirmation">): Promise<Step> {
    const id = confirmationIdOf(tool_use_id);
    const isSame = async (): Promise<string> => {
      const earlier = await this.#inbox.event(id);
      if (earlier?.type === "user.tool_confirmation" && earlier.result === result) return id;
      throw answeredAlready(tool_use_id);
    };
    const call = callOf(this.session, tool_use_id);
    const approvalId = call?.state === "awaits_confirmation" ? call.approvalId : undefined;
    if (approvalId === undefined) {
      const asked = await this.#inbox.event(tool_use_id);
      if (!asked || !("evaluated_permission" in asked) || asked.evaluated_permission !== "ask")
        throw invalid("not_awaited", `${tool_use_id} is not the id of an event that asks for a confirmation.`);
      await isSame();
      return isSame;
    }
    const { approvals } = this.caller.core;
    const reason = deny_message || undefined;
    const status = result === "allow" ? "approved" : "denied";
    return async () => {
      await approvals
        .answer(approvalId, { decision: result === "allow" ? "approve" : "deny", reason })
        .catch((error: unknown) => {
          if (codeOf(error) !== "approval_settled") throw error;
          if (!(error instanceof LongreinError) || error.details.approvalStatus !== status)
            throw answeredAlready(tool_use_id);
        });
      await this.#inbox.add(({ progress, calls }) => {
        const open = progress.calls.find(({ eventId }) => eventId === tool_use_id);
        if (open?.state === "awaits_confirmation") calls.confirm(open, result, reason);
      });
      return id;
    };
  }

  async checkResult(event: Input<"user.custom_tool_result">, isConfirmedFirst: boolean): Promise<Step> {
    const useId = event.custom_tool_use_id;
    const id = resultIdOf(useId);
    const result = { output: outputOf(event.content), isError: event.is_error === true };
    parseRequest(toolResultSchema.omit({ toolId: true }), result);
    const asked = await this.#inbox.event(useId);
    if (asked?.type !== "agent.custom_tool_use")
      throw invalid("not_awaited", `${useId} is not the id of an agent.custom_tool_use event.`);
    if (callOf(this.session, useId)?.state === "awaits_confirmation" && !isConfirmedFirst)
      throw invalid("not_awaited", `The call ${useId} needs a user.tool_confirmation before its result.`);
    return async () => {
      const { runId, call } = await this.#handedOver(useId);
      const output = await this.#inbox.clean(result.output);
      if (runId && call?.state === "awaits_result") {
        await this.caller.core.runs.sendToolResult(runId, { toolId: call.toolId, ...result });
        await this.#inbox.add(({ progress, calls }) => {
          const open = progress.calls.find(({ eventId }) => eventId === useId);
          if (open?.state === "awaits_result") calls.answer(open, output, result.isError);
        });
        return id;
      }
      // A result for a call that was denied or cut off has no effect.
      const earlier = await this.#inbox.event(id);
      const isSame =
        earlier?.type === "user.custom_tool_result" &&
        (earlier.is_error || isDeepStrictEqual(earlier.content, textBlocks(output)));
      if (isSame) return id;
      throw answeredAlready(useId);
    };
  }

  /** A call that has just been confirmed is handed over once its run has an engine again. */
  async #handedOver(eventId: string): Promise<{ runId: string | undefined; call: OpenCall | undefined }> {
    const deadline = Date.now() + PATIENCE_MS;
    for (; ; await sleep(LOOK_MS)) {
      const session = await this.caller.log.catchUp(this.#inbox.threadId);
      if (!session) throw missing("session", sessionIdOf(this.#inbox.threadId));
      const call = callOf(session, eventId);
      if (call?.state !== "confirmed" && call?.state !== "running") return { runId: progressOf(session).runId, call };
      if (Date.now() < deadline) continue;
      const message = `The call ${eventId} is confirmed, and its run is waiting for an engine. Send the result again.`;
      throw new LongreinError("unavailable", "server_busy", message, { details: { retryAfterSeconds: 5 } });
    }
  }
}
