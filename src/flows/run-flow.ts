import { isAbsolute, resolve } from "node:path";
import type { LongreinApi } from "../protocol/api.js";
import type { Approval, ApprovalAnswer } from "../protocol/approvals.js";
import type { Isolation } from "../protocol/branches.js";
import { codeOf, messageOf } from "../protocol/errors.js";
import type { Flow, FlowRun, FlowRunRequest, FlowsApi } from "../protocol/flows.js";
import type { Core } from "../runtime/core.js";
import type { Runtime } from "../runtime/runtime.js";
import type { RuntimeOptions } from "../runtime/settings/index.js";
import { keepAlive } from "../util/keep-alive.js";
import { isFlowKey, loadFlow } from "./definition/load.js";
import { type FlowEvent, followFlowRun, openApprovals } from "./follow.js";

export interface RunFlowOptions extends RuntimeOptions {
  /** Used, and left open. Without it, one is opened from the other options and closed afterwards. */
  runtime?: Runtime;
  /** Absolute, or relative to the workspaces root. By default `cwd`, or else the root. */
  workingDirectory?: string;
  agent?: string;
  /** With `branch`, the steps work in one copy of the workspace. The result's `threadId` stands for it. */
  isolation?: Isolation;
  base?: string;
  /** Opens one when the flow has passed. It implies `branch`. */
  pullRequest?: FlowRunRequest["pullRequest"];
  inputs?: Record<string, string>;
  /** Given to each of its threads, as is `metadata`. */
  userId?: string;
  metadata?: FlowRunRequest["metadata"];
  maxBudgetUsd?: number;
  /** Aborting it cancels the flow run. */
  signal?: AbortSignal;
  onEvent?(event: FlowEvent): void;
  /**
   * Answers pauses and tool calls that need a person; return nothing to wait for an answer from elsewhere. Without it,
   * such calls are denied, and a pause returns the flow run as `waiting`.
   */
  onApproval?(approval: Approval): ApprovalAnswer | undefined | Promise<ApprovalAnswer | undefined>;
}

function warn(error: unknown): void {
  process.emitWarning(messageOf(error), "Longrein");
}

async function untilSettled(api: LongreinApi, approvalId: string, signal: AbortSignal): Promise<undefined> {
  for await (const _ of api.activity({ signal })) {
    if ((await api.approvals.get(approvalId)).status !== "pending") return;
  }
}

/** A cancel, an expiry or an answer from elsewhere ends the wait for `onApproval`, which may never return. */
async function ask(api: LongreinApi, approval: Approval, { onApproval }: RunFlowOptions): Promise<void> {
  const { approvalId } = approval;
  const asking = new AbortController();
  try {
    const answer = await Promise.race([onApproval?.(approval), untilSettled(api, approvalId, asking.signal)]);
    if (answer) await api.approvals.answer(approvalId, answer);
  } catch (error) {
    if (codeOf(error) !== "approval_settled") throw error;
  } finally {
    asking.abort();
  }
}

async function follow(api: LongreinApi, flows: FlowsApi, begun: FlowRun, options: RunFlowOptions): Promise<void> {
  for await (const event of followFlowRun(api, flows, begun)) {
    options.onEvent?.(event);
    if (event.type !== "phase.started") continue;
    for await (const approval of openApprovals(api, event.runId)) {
      if (!options.onApproval) return;
      await ask(api, approval, options);
    }
  }
}

async function runOn(core: Core, what: Flow | string | { resume: string }, options: RunFlowOptions): Promise<FlowRun> {
  const [{ localFlows }, { ADMIN }] = await Promise.all([import("./local.js"), import("../runtime/actor.js")]);
  const { agent, isolation, base, pullRequest, inputs, userId, metadata, maxBudgetUsd, signal, cwd } = options;
  const workingDirectory =
    options.workingDirectory ?? (cwd === undefined || options.workspacesRoot ? "." : resolve(cwd));
  const limits = { maxBudgetUsd, unattended: !options.onApproval };
  const { flows, close } = localFlows(core, warn);
  const letExit = keepAlive();
  const listening = new AbortController();
  let cancelling: Promise<unknown> | undefined;
  try {
    const begun = await (typeof what === "object" && "resume" in what
      ? flows.resume(what.resume, limits)
      : flows.start({
          flow: what,
          workingDirectory,
          agent,
          isolation,
          base,
          pullRequest,
          inputs,
          userId,
          metadata,
          ...limits,
        }));
    const cancel = (): void => {
      cancelling = flows.cancel(begun.flowRunId).catch(warn);
    };
    if (signal?.aborted) cancel();
    signal?.addEventListener("abort", cancel, { signal: listening.signal });
    await follow(core.as(ADMIN), flows, begun, options).catch((error: unknown) => {
      // Nobody would be watching it. One whose runtime is closing is left for the next to take up.
      if (!core.draining) cancel();
      throw error;
    });
    await cancelling;
    return await flows.getRun(begun.flowRunId);
  } finally {
    listening.abort();
    await cancelling;
    await close().finally(letExit);
  }
}

/**
 * Runs a flow, given whole, as a file or by its key, or resumes a flow run by its id. It resolves however the flow run
 * ends: read its `status`. It rejects for what is refused before anything runs, if the runtime closes, and if a
 * callback throws, which cancels the flow run.
 */
export async function runFlow(
  flow: Flow | string | { resume: string },
  options: RunFlowOptions = {},
): Promise<FlowRun> {
  const what = typeof flow === "string" && !isFlowKey(flow) ? loadFlow(flow) : flow;
  const {
    runtime,
    workingDirectory,
    agent,
    isolation,
    base,
    pullRequest,
    inputs,
    maxBudgetUsd,
    signal,
    onEvent,
    onApproval,
    ...settings
  } = options;
  signal?.throwIfAborted();
  if (runtime) return runOn((await import("../runtime/runtime.js")).coreOf(runtime), what, options);

  const [{ openCore }, { loadSettings }] = await Promise.all([
    import("../runtime/open-core.js"),
    import("../runtime/settings/index.js"),
  ]);
  const root = workingDirectory !== undefined && isAbsolute(workingDirectory) ? workingDirectory : undefined;
  const core = await openCore(loadSettings(settings, root), { longLived: false });
  try {
    return await runOn(core, what, options);
  } finally {
    await core.close();
  }
}
