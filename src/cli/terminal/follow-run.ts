import type { LongreinApi } from "../../protocol/api.js";
import type { FinalEventType } from "../../protocol/endings.js";
import { LongreinError, messageOf } from "../../protocol/errors.js";
import type { RunEvent } from "../../protocol/events.js";
import { askPerson } from "./ask.js";
import { type ApprovalRequest, describeAnswer, describeApproval } from "./calls.js";
import type { Keyboard } from "./keyboard.js";
import { note, warn } from "./output.js";
import type { RunView } from "./run-view.js";
import { oneLine, paint } from "./text.js";

export interface FollowOptions {
  view: RunView;
  /** Left out where there is nobody to ask. */
  keyboard?: Keyboard | undefined;
  /** Aborting it cancels the run, which is then followed to its end. */
  signal: AbortSignal;
}

/** Shows a run and asks its approvals. Resolves with its last event, or undefined if it could not be cancelled. */
export async function followRun(
  api: LongreinApi,
  runId: string,
  { view, keyboard, signal }: FollowOptions,
): Promise<RunEvent<FinalEventType> | undefined> {
  const prompts = new Map<string, AbortController>();
  const withdrawAll = (): void => prompts.forEach((prompt) => void prompt.abort());
  const giveUp = new AbortController();
  const cancel = (): void => {
    withdrawAll();
    api.runs.cancel(runId).catch((error: unknown) => {
      view.rest();
      warn(`Run ${runId} could not be cancelled, and may go on: ${messageOf(error)}`);
      giveUp.abort();
    });
  };
  if (signal.aborted) cancel();
  signal.addEventListener("abort", cancel);

  // Reading goes on while a prompt is open, to learn of an answer from elsewhere; showing waits its turn.
  let shown: Promise<void> = Promise.resolve();
  let failure: { error: unknown } | undefined;
  const inTurn = (step: () => void | Promise<void>): void => {
    shown = shown.then(step).catch((error: unknown) => {
      failure ??= { error };
      giveUp.abort();
    });
  };

  let last: RunEvent<FinalEventType> | undefined;
  try {
    for await (const event of api.runs.events(runId, { signal: giveUp.signal })) {
      inTurn(() => view.show(event));
      if (event.type === "approval.requested" && keyboard && !signal.aborted) {
        const prompt = new AbortController();
        prompts.set(event.payload.approvalId, prompt);
        inTurn(async () => {
          if (prompt.signal.aborted) return;
          view.rest();
          await settle(api, event.payload, keyboard, prompt.signal);
        });
      } else if (event.type === "approval.resolved") {
        const { approvalId } = event.payload;
        prompts.get(approvalId)?.abort(describeAnswer(event.payload));
        prompts.delete(approvalId);
      } else if (event.type === "run.completed" || event.type === "run.failed" || event.type === "run.cancelled") {
        last = event;
      }
    }
  } finally {
    signal.removeEventListener("abort", cancel);
    withdrawAll();
    await shown;
    view.rest();
  }
  if (failure) throw failure.error;
  return last;
}

async function settle(
  api: LongreinApi,
  request: ApprovalRequest,
  keyboard: Keyboard,
  signal: AbortSignal,
): Promise<void> {
  if (request.approvers && (await api.approvals.get(request.approvalId)).mayAnswer === false) {
    note(describeApproval(request, process.stderr));
    return note(paint("dim", "Waiting for their answer."));
  }
  for (;;) {
    const answer = await askPerson(request, keyboard, signal);
    if (signal.aborted) {
      if (typeof signal.reason === "string")
        note(paint("dim", `No answer is needed any more. ${oneLine(signal.reason, 200)}`));
      return;
    }
    try {
      await api.approvals.answer(request.approvalId, answer);
      return;
    } catch (error) {
      if (!(error instanceof LongreinError)) throw error;
      warn(error.message);
      // Unless this answer was wrong or got lost, the approval is now someone else's to settle.
      const mayAskAgain =
        error.kind === "invalid" ||
        error.kind === "unavailable" ||
        (error.kind === "forbidden" && answer.useGitCredential);
      if (!mayAskAgain || process.stdin.readableEnded) return;
    }
  }
}
