import type { SessionUpdate } from "@agentclientprotocol/sdk";
import type { Client } from "../../client/index.js";
import { untilServed } from "../../client/retry.js";
import { reasonWithApprovers } from "../../protocol/approvers.js";
import { isFinished } from "../../protocol/endings.js";
import { codeOf, messageOf } from "../../protocol/errors.js";
import type { RunEvent } from "../../protocol/events.js";
import type { Run } from "../../protocol/runs.js";
import type { ApprovalRequest } from "../terminal/calls.js";
import { type Asker, askInEditor } from "./ask.js";
import { aside, Updates } from "./updates.js";

export interface Follower extends Asker {
  client: Client;
  send(update: SessionUpdate): Promise<void>;
  /** Whether the editor itself sent this message of the user's. */
  isEditors(text: string): boolean;
}

/** Whoever answers first, here or at another door, has the last word. */
async function settle(follower: Follower, request: ApprovalRequest, signal: AbortSignal): Promise<void> {
  const { approvals } = follower.client;
  const { approvalId, toolName, approvers } = request;
  try {
    // While the server is away the editor is asked, and the server judges the answer when it is back.
    const reserved = approvers && (await approvals.get(approvalId).catch(() => undefined));
    if (reserved?.mayAnswer === false)
      return await follower.send(aside(`${toolName} waits for another's approval. ${reasonWithApprovers(request)}`));
    const answer = await askInEditor({ ...follower, signal }, request);
    if (answer) await untilServed(() => approvals.answer(approvalId, answer), signal);
  } catch (error) {
    if (signal.aborted || codeOf(error) === "approval_settled") return;
    const how = `Answer it in Longrein's console, or with \`longrein approvals\`.`;
    await follower.send(aside(`The request for ${toolName} is still open: ${messageOf(error)} ${how}`));
  }
}

/**
 * Shows a run from its first event to its last, and asks its approvals. `caughtUp` is awaited once the events that it
 * already had are shown, and nothing is asked before that.
 */
export async function showRun(
  follower: Follower,
  run: Run,
  on: { caughtUp(): Promise<void>; news(event: RunEvent): Promise<void> },
): Promise<void> {
  const { client, signal, send } = follower;
  const updates = new Updates(follower.folders, follower.isEditors);
  const open = new Map<string, { request: ApprovalRequest; asking?: AbortController }>();
  let isLive = run.eventCount === 0;
  if (isLive) await on.caughtUp();
  try {
    for await (const event of client.runs.events(run.runId, { signal })) {
      for (const update of updates.translate(event)) await send(update);
      if (isLive) await on.news(event);
      if (event.type === "approval.requested") open.set(event.payload.approvalId, { request: event.payload });
      if (event.type === "approval.resolved") {
        open.get(event.payload.approvalId)?.asking?.abort();
        open.delete(event.payload.approvalId);
      }
      if (!isLive && !isFinished(run.status) && event.seq >= run.eventCount - 1) {
        isLive = true;
        await on.caughtUp();
      }
      for (const wait of isLive ? open.values() : []) {
        if (wait.asking) continue;
        wait.asking = new AbortController();
        void settle(follower, wait.request, wait.asking.signal);
      }
    }
  } finally {
    for (const { asking } of open.values()) asking?.abort();
  }
}
