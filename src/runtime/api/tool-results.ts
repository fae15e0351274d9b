import type { ClientToolsApi } from "../../protocol/api.js";
import { outputAsText, type ToolRequest, toolResultSchema } from "../../protocol/client-tools.js";
import { LongreinError } from "../../protocol/errors.js";
import { parseRequest } from "../../protocol/parse.js";
import { now } from "../../store/schema.js";
import { findResultWait, pendingResultWaits, type Wait } from "../../store/waits.js";
import type { Actor } from "../actor.js";
import type { Context } from "../context.js";
import { redacted } from "../redact.js";
import { expire, settle } from "../waits/settle.js";
import { runFor } from "./access.js";

const LONE_SURROGATES = /\p{Surrogate}/gu;

function toRequest({ shown: { toolId, toolName, input, expiresAt } }: Wait): ToolRequest {
  return { toolId, toolName, input, expiresAt };
}

/** The model's API refuses a blank result, and half of a surrogate pair. */
function textFor(output: unknown): string {
  const text = outputAsText(output).replace(LONE_SURROGATES, "\ufffd");
  return text.trim() === "" ? "(no output)" : text;
}

export function clientToolsApi(context: Context, actor: Actor): ClientToolsApi {
  const { store } = context;
  return {
    async toolRequests(runId) {
      await runFor(context, actor, "read", runId);
      return { items: redacted(context, (await pendingResultWaits(store.db, runId)).map(toRequest)), nextCursor: null };
    },
    async sendToolResult(runId, input) {
      const { thread } = await runFor(context, actor, "run", runId);
      const { toolId, output, isError = false } = parseRequest(toolResultSchema, input);
      const wait = await findResultWait(store.db, runId, toolId);
      if (!wait) {
        const message = `This run has not asked for a result of ${toolId}. Answer a call once its tool.requested has come.`;
        throw new LongreinError("not_found", "tool_request_not_found", message);
      }
      if (wait.status === "pending" && wait.shown.expiresAt <= now()) await expire(context, wait);
      else if (wait.status === "pending") {
        const answer = { result: { output: textFor(output), isError } };
        const settled = await settle(store, wait, { status: "approved", by: actor.name, answer });
        context.dispatcher.wake(thread.id);
        if (settled) return redacted(context, toRequest(settled));
      }
      const { status } = (await findResultWait(store.db, runId, toolId)) ?? wait;
      const requestStatus = status === "approved" ? "answered" : status;
      throw new LongreinError("conflict", "tool_request_settled", `This call is already ${requestStatus}.`, {
        details: { requestStatus },
      });
    },
  };
}
