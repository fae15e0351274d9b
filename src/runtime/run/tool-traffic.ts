import type { Engine } from "../../engine/engine.js";
import type { GateAnswer, GateRequest } from "../../engine/listener.js";
import { ProgressReporter } from "../../engine/progress.js";
import { abortable, settlesWithin } from "../../sdk/abort.js";
import type { SDKMessage } from "../../sdk/index.js";
import { NETWORK_TOOL } from "../judge.js";
import { SKILL_TOOL, skillActivated, skillAskedFor } from "../tools/skill.js";
import { mayChangeFiles, saveCheckpoint } from "./checkpoint.js";
import { Gate } from "./gate.js";
import type { Job } from "./job.js";
import type { Call } from "./ledger.js";
import type { Plan } from "./plan.js";

/** A hook can overtake the message that holds its call. Waiting for the message keeps events in the model's order. */
const MESSAGE_WAIT_MS = 2000;

export interface TrafficControls {
  over: AbortSignal;
  /** Throws if the run is about to end, so that nobody is asked about a call that could not run. */
  refuseIfStopping(): Promise<void>;
  /** Runs before each call starts. It may wait, or throw to refuse the call. */
  mayStart(): Promise<void>;
}

/** Follows one engine's tool calls from the model's request, through the gate, to their results. */
export class ToolTraffic {
  readonly gate: Gate;
  readonly #progress: ProgressReporter;
  /** Calls that this engine has announced and not yet answered. */
  readonly #announced = new Set<string>();
  readonly #awaited = new Map<string, () => void>();
  readonly #callOfSubagent = new Map<string, string>();
  #checkpoint: Promise<void> | undefined;

  constructor(
    private readonly job: Job,
    private readonly plan: Plan,
    engine: Engine,
    private readonly controls: TrafficControls,
  ) {
    const { policyContext } = plan;
    const readableFolders = [...(policyContext.readableFolders ?? []), engine.scratch.project];
    const place = { ...policyContext, readableFolders, scratchFolder: engine.scratch.writable };
    this.gate = new Gate(job, plan, place, {
      over: controls.over,
      beforeAsk: () => controls.refuseIfStopping(),
      beforeStart: (call) => this.#beforeStart(call),
      engineAnswers: () => engine.answers(),
    });
    this.#progress = new ProgressReporter(engine.client, (payload) => {
      job.journal.emit({
        type: "ui.tool.call.progress",
        payload,
        parentToolId: job.ledger.calls.get(payload.toolId)?.parentToolId,
      });
    });
    controls.over.addEventListener("abort", () => this.#progress.stop());
  }

  get anyRunning(): boolean {
    return this.job.ledger.openCalls.some(({ started }) => started);
  }

  observe(message: SDKMessage): void {
    this.#progress.observe(message);
    if (message.type === "system" && message.subtype === "task_started" && message.tool_use_id) {
      this.#callOfSubagent.set(message.task_id, message.tool_use_id);
    }
  }

  asked(call: Pick<Call, "toolId" | "toolName" | "input" | "parentToolId">): void {
    if (!this.#announced.has(call.toolId)) this.job.calls.asked(call);
    this.#announced.add(call.toolId);
    this.#awaited.get(call.toolId)?.();
  }

  answered(toolId: string, output: string, isError: boolean): void {
    const { ledger, calls, journal } = this.job;
    const call = ledger.calls.get(toolId);
    this.#announced.delete(toolId);
    this.#progress.ended(toolId);
    // A call that waits for approval is closed by the gate, which withdraws the approval first.
    if (!call || call.outcome || call.approval?.open) return;
    // The engine answers for a tool that it was never given without asking the gate.
    const unavailable = call.started ? undefined : this.gate.unavailable(call.toolName);
    if (unavailable) return calls.refused(call, unavailable.reason, unavailable);
    const skill = call.toolName === SKILL_TOOL && !isError ? skillAskedFor(this.plan.skills, call.input) : undefined;
    if (skill) journal.emit(skillActivated(skill, call.parentToolId));
    calls.finished(call, output, isError);
  }

  async decide(request: GateRequest): Promise<GateAnswer> {
    const { toolId } = request;
    if (!this.#announced.has(toolId)) {
      await settlesWithin(new Promise<void>((resolve) => this.#awaited.set(toolId, resolve)), MESSAGE_WAIT_MS);
      this.#awaited.delete(toolId);
    }
    const answer = await this.gate.decide(this.#callFor(request), request);
    if (answer.allowed && !this.controls.over.aborted) this.#progress.started(toolId);
    return answer;
  }

  async confirm(request: GateRequest): Promise<GateAnswer> {
    const call = this.#callFor(request);
    const answer = await this.gate.decide(call, request);
    if (request.toolName === NETWORK_TOOL && answer.allowed && !this.controls.over.aborted) {
      this.answered(call.toolId, `The sandbox may reach ${String(request.input.host)}.`, false);
    }
    return answer;
  }

  #callFor({ toolId, toolName, input, agentId }: GateRequest): Call {
    this.controls.over.throwIfAborted();
    const call = this.#announced.has(toolId) ? this.job.ledger.calls.get(toolId) : undefined;
    if (call) return call;
    this.#announced.add(toolId);
    return this.job.calls.asked({ toolId, toolName, input, parentToolId: this.#callOfSubagent.get(agentId ?? "") });
  }

  async #beforeStart(call: Call): Promise<void> {
    const { job, controls } = this;
    if (mayChangeFiles(call.toolName) && job.run.checkpoint_before === null) {
      this.#checkpoint ??= saveCheckpoint(job, "before", controls.over);
      await abortable(this.#checkpoint, controls.over);
    }
    await controls.mayStart();
  }
}
