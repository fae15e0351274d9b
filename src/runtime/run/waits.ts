import { randomUUID } from "node:crypto";
import type { RememberScope } from "../../policy/index.js";
import { excludesStarter } from "../../protocol/approvers.js";
import type { ToolInput } from "../../protocol/events.js";
import type { Verdict } from "../../protocol/tiers.js";
import type { StoredWait } from "../../store/records.js";
import { startersOf } from "../../store/steers.js";
import type { Wait } from "../../store/waits.js";
import { abortable } from "../../util/abort.js";
import type { Plan } from "../plan/types.js";
import type { ShownPushes } from "./box/pushes/grants.js";
import type { Grounds } from "./call-recorder.js";
import { previewEdit } from "./edit-preview.js";
import type { Job } from "./job.js";
import type { Call } from "./recap.js";

export interface WaitRequest {
  input: ToolInput;
  cwd: string;
  grounds: Grounds & Verdict;
  scope: RememberScope | undefined;
  pushes: ShownPushes;
  files: StoredWait["files"];
}

/** Who may answer for a call of this run that has this verdict. */
export async function reservationOf(
  { context, journal }: Job,
  { approvers }: Verdict,
): Promise<Pick<StoredWait["shown"], "approvers" | "excluded">> {
  if (!approvers) return {};
  return excludesStarter(approvers)
    ? { approvers, excluded: await startersOf(context.store.db, journal.run) }
    : { approvers };
}

/** Holds each call that needs something from outside until the answer is in the database. */
export class Waits {
  readonly #waiting = new Map<Call, { since: number; resolve(wait: Wait): void }>();

  constructor(
    private readonly job: Job,
    private readonly plan: Pick<Plan, "place" | "waits">,
  ) {}

  get waitingCalls(): Call[] {
    return [...this.#waiting.keys()];
  }

  /** When the longest wait began; infinity when there is none. */
  get waitingSince(): number {
    return Math.min(...[...this.#waiting.values()].map(({ since }) => since));
  }

  /** A call that asked before a pause is not asked about again: this waits for, or returns, that first answer. */
  async ask(call: Call, request: WaitRequest, signal: AbortSignal): Promise<Wait> {
    if (!call.wait) await this.#request(call, request, signal);
    return this.answerTo(call, signal);
  }

  /** Gives a call that has just started to the client that runs it. */
  async handOver(call: Call, cwd: string, { input, ...grounds }: Grounds & Verdict): Promise<void> {
    this.job.calls.handedOver(call, { shown: this.#shown(call, call.input, grounds), cwd, handedOver: grounds });
    await this.job.journal.flush();
  }

  /** For a call that has asked. */
  async answerTo(call: Call, signal: AbortSignal): Promise<Wait> {
    try {
      const answered = new Promise<Wait>((resolve) => this.#waiting.set(call, { since: Date.now(), resolve }));
      await this.refresh();
      const wait = await abortable(answered, signal);
      signal.throwIfAborted();
      this.job.calls.waitEnded(call, wait);
      return wait;
    } finally {
      this.#waiting.delete(call);
    }
  }

  /** Looks for answers. */
  async refresh(): Promise<void> {
    for (const [call, { resolve }] of this.#waiting) {
      const wait = await this.job.calls.waitOf(call);
      if (wait && wait.status !== "pending") resolve(wait);
    }
  }

  async #request(call: Call, request: WaitRequest, signal: AbortSignal): Promise<void> {
    const { input, cwd, grounds, scope, pushes, files } = request;
    const diff = await previewEdit(call.toolName, input, this.plan.place);
    const reserved = await reservationOf(this.job, grounds);
    signal.throwIfAborted();
    const shown = {
      ...this.#shown(call, input, grounds),
      diff,
      rememberScope: scope?.description,
      ...reserved,
      ...pushes,
    };
    this.job.calls.waitBegan(
      call,
      { shown, cwd, files, scopeKey: scope?.key, answerOptional: this.job.brief.call !== undefined },
      grounds,
    );
    await this.job.journal.flush();
  }

  #shown({ toolId, toolName }: Call, input: ToolInput, { reason, rule }: Verdict): StoredWait["shown"] {
    const expiresAt = new Date(Date.now() + this.plan.waits.timeoutSeconds * 1000).toISOString();
    return { approvalId: randomUUID(), toolId, toolName, input, reason, rule, expiresAt };
  }
}
