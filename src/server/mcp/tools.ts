import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import type { LongreinApi } from "../../protocol/api.js";
import { reasonWithApprovers } from "../../protocol/approvers.js";
import { isFinished } from "../../protocol/endings.js";
import { LongreinError } from "../../protocol/errors.js";
import type { Problem } from "../../protocol/problem.js";
import { nameSchema, runRequestSchema, runSchema } from "../../protocol/runs.js";
import { folderSchema } from "../../protocol/threads.js";
import { VERSION } from "../../runtime/version.js";

/** Clients give up on a call after a minute. */
const MAX_WAIT_SECONDS = 50;

/** How long a cancel waits, so that it can answer with the run's end. */
const CANCEL_SECONDS = 10;

const INSTRUCTIONS =
  "Longrein runs a task on its own, and goes on whether or not you stay connected. Start one with start_run, and come " +
  "back with get_run. A run that is waiting needs a person, who answers in Longrein's console or terminal: you cannot " +
  "approve for them, so tell your user what it waits for.";

const reportSchema = runSchema
  .pick({ runId: true, threadId: true, status: true, text: true, error: true, costUsd: true })
  .extend({
    waitingFor: z
      .array(z.object({ from: z.enum(["person", "client"]), toolName: z.string(), reason: z.string() }))
      .describe("What a person must approve, or a program must answer, before it can go on."),
  });
type Report = z.infer<typeof reportSchema>;

const { prompt } = runRequestSchema.shape;
const waitSeconds = z
  .number()
  .min(0)
  .max(MAX_WAIT_SECONDS)
  .optional()
  .describe("Wait up to this long for the run to end or to need someone.");

async function reportOn(api: LongreinApi, id: string): Promise<Report> {
  const { runId, threadId, status, text, error, costUsd } = await api.runs.get(id);
  const isWaiting = status === "waiting";
  const approvals = isWaiting ? (await api.approvals.list({ runId, status: "pending" })).items : [];
  const requests = isWaiting ? (await api.runs.toolRequests(runId)).items : [];
  const waitingFor: Report["waitingFor"] = [
    ...approvals.map((each) => ({
      from: "person" as const,
      toolName: each.toolName,
      reason: reasonWithApprovers(each),
    })),
    ...requests.map(({ toolName }) => ({ from: "client" as const, toolName, reason: "It is a client tool." })),
  ];
  return { runId, threadId, status, text, error, costUsd, waitingFor };
}

/** A wait that was open already does not end this, or a caller who polls would spin until a person came. */
async function untilNews(api: LongreinApi, runId: string, seconds: number, left: AbortSignal): Promise<void> {
  const { status, eventCount } = await api.runs.get(runId);
  if (seconds === 0 || isFinished(status)) return;
  const timeUp = new AbortController();
  const timer = setTimeout(() => timeUp.abort(), seconds * 1000);
  try {
    const signal = AbortSignal.any([left, timeUp.signal]);
    for await (const { type } of api.runs.events(runId, { after: eventCount - 1, signal }))
      if (type === "approval.requested" || type === "tool.requested") return;
  } finally {
    clearTimeout(timer);
  }
}

async function threadOf(api: LongreinApi, { runId, threadId }: { runId?: string; threadId?: string }): Promise<string> {
  const ofRun = runId === undefined ? threadId : (await api.runs.get(runId)).threadId;
  if (ofRun !== undefined && ofRun === (threadId ?? ofRun)) return ofRun;
  throw new LongreinError("invalid", "invalid_request", "Name one conversation, by its threadId or by a runId of its.");
}

/** Four tools, which act with the rights of whoever `api` is for. None of them answers an approval. */
export function taskServer(api: LongreinApi, left: AbortSignal, explain: (error: unknown) => Problem): McpServer {
  const server = new McpServer({ name: "longrein", version: VERSION }, { instructions: INSTRUCTIONS });
  const answer = async (seconds: number, act: () => Promise<{ runId: string }>): Promise<CallToolResult> => {
    try {
      const { runId } = await act();
      await untilNews(api, runId, seconds, left);
      const structuredContent = await reportOn(api, runId);
      return { structuredContent, content: [{ type: "text", text: JSON.stringify(structuredContent) }] };
    } catch (error) {
      const { code, detail } = explain(error);
      return { isError: true, content: [{ type: "text", text: `${detail} (${code})` }] };
    }
  };

  server.registerTool(
    "start_run",
    {
      title: "Start a task",
      description: "Starts a task in a new conversation, and answers at once. Follow it with get_run.",
      inputSchema: z.strictObject({
        prompt: prompt.describe("The whole task. The agent sees nothing else of your conversation."),
        workingDirectory: folderSchema.describe("The folder to work in, under the server's workspaces root."),
        agent: nameSchema.optional(),
      }),
      outputSchema: reportSchema,
    },
    ({ prompt, ...place }) =>
      answer(0, async () => {
        const { threadId } = await api.threads.create(place);
        return api.runs.create({ threadId, prompt }).catch(async (error: unknown) => {
          await api.threads.delete(threadId);
          throw error;
        });
      }),
  );
  server.registerTool(
    "get_run",
    {
      title: "Check on a task",
      description: "Tells how a run stands, and gives its answer as `text` once it has completed.",
      inputSchema: z.strictObject({ runId: nameSchema, waitSeconds }),
      outputSchema: reportSchema,
      annotations: { readOnlyHint: true },
    },
    ({ runId, waitSeconds = 0 }) => answer(waitSeconds, async () => ({ runId })),
  );
  server.registerTool(
    "send_message",
    {
      title: "Add to a task",
      description:
        "Sends a message to the conversation that a threadId or a runId names. It joins the run under way, or starts the next. Follow the runId that it answers with.",
      inputSchema: z.strictObject({ threadId: nameSchema.optional(), runId: nameSchema.optional(), prompt }),
      outputSchema: reportSchema,
    },
    ({ prompt, ...ids }) =>
      answer(0, async () => api.runs.create({ threadId: await threadOf(api, ids), prompt, whenBusy: "steer" })),
  );
  server.registerTool(
    "cancel_run",
    {
      title: "Stop a task",
      description: "Stops a run. What it has changed stays. A run that has ended is left as it is.",
      inputSchema: z.strictObject({ runId: nameSchema }),
      outputSchema: reportSchema,
      annotations: { idempotentHint: true },
    },
    ({ runId }) => answer(CANCEL_SECONDS, () => api.runs.cancel(runId)),
  );
  return server;
}
