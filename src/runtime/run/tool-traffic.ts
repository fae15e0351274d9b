import { randomUUID } from "node:crypto";
import { relative } from "node:path";
import type { Box } from "../../box/box.js";
import type { Boxes } from "../../box/boxes.js";
import type { AskGate } from "../../box/permission.js";
import type { Engine } from "../../engine/engine.js";
import type { GateAnswer, GateRequest } from "../../engine/listener.js";
import { ProgressReporter } from "../../engine/progress.js";
import { judgeByWorkspace } from "../../policy/index.js";
import { BOX_TOOLS, NETWORK_TOOL } from "../../protocol/box-tools.js";
import type { ToolInput } from "../../protocol/events.js";
import type { Verdict } from "../../protocol/tiers.js";
import type { SDKMessage } from "../../sdk/index.js";
import { abortable, settlesWithin } from "../../util/abort.js";
import type { Plan } from "../plan/types.js";
import { BoxTraffic } from "./box/traffic.js";
import { Gate } from "./gate.js";
import type { Job } from "./job.js";
import { isPlanning } from "./planning.js";
import { PluginHooks } from "./plugin-hooks/plugin-hooks.js";
import { type Call, isDelegation } from "./recap.js";
import { filesWrittenBy } from "./shown-files.js";
import { Subagents } from "./subagents/subagents.js";

/** A hook can overtake the message that holds its call. Waiting for the message keeps events in the model's order. */
const MESSAGE_WAIT_MS = 2000;

export interface TrafficControls {
  over: AbortSignal;
  /** Throws if the run is about to end, so that nobody is asked about a call that could not run. */
  refuseIfStopping(): Promise<void>;
  /** Runs before each call starts. It may wait, or throw to refuse the call. */
  mayStart(): Promise<void>;
  /** Something that a command asked for has its answer. */
  onAnswered(): void;
}

/** Made here, so that it holds on to nothing else of the run. */
function backgroundOf(engine: Engine): () => boolean {
  return () => engine.alive && engine.backgroundTasks > 0;
}

/** Follows one engine's tool calls from the model's request, through the gate, to their results. */
export class ToolTraffic {
  readonly gate: Gate;
  readonly subagents: Subagents;
  readonly hooks: PluginHooks;
  /** Undefined when the thread has no box. */
  readonly boxed: BoxTraffic | undefined;
  readonly #progress: ProgressReporter;
  /** Calls that this engine has announced and not yet answered. */
  readonly #announced = new Set<string>();
  readonly #awaited = new Map<string, () => void>();
  /** The calls that could be changing files. */
  readonly #changing = new Set<Call>();
  readonly #isBackgroundRunning: () => boolean;

  constructor(
    private readonly job: Job,
    private readonly plan: Plan,
    private readonly engine: Engine,
    boxes: Boxes,
    private readonly controls: TrafficControls,
  ) {
    const { place: policyContext, spec } = plan;
    const ask: AskGate = ({ tool, input }, signal) =>
      this.confirm({ toolId: `box_${randomUUID()}`, toolName: tool, input, cwd: spec.workspace, signal });
    const boxed = spec.box && engine.view && new BoxTraffic(job, spec.box, engine.view, boxes, { ...controls, ask });
    this.boxed = boxed;
    this.#isBackgroundRunning = boxed ? boxed.hasProcesses : backgroundOf(engine);
    const readableFolders = [...(policyContext.readableFolders ?? []), engine.scratch.project];
    const place = boxed ? policyContext : { ...policyContext, readableFolders, scratchFolder: engine.scratch.writable };
    this.hooks = new PluginHooks(job, plan, engine, boxed, controls.over);
    const run = {
      over: controls.over,
      hooks: this.hooks,
      beforeAsk: (): Promise<void> => controls.refuseIfStopping(),
      beforeStart: (call: Call, input: ToolInput, cwd: string): Promise<void> => this.#beforeStart(call, input, cwd),
      engineAnswers: (): Promise<boolean> => engine.answers(),
      box: async (): Promise<Box | undefined> => boxed?.box(),
    };
    this.gate = new Gate(job, plan, place, run);
    this.subagents = new Subagents(job.recap, plan, engine.pass, (...report) => this.answered(...report));
    this.#progress = new ProgressReporter(
      engine.client,
      (payload) => {
        const { parentToolId } = job.recap.calls.get(payload.toolId) ?? {};
        job.journal.emit({ type: "ui.tool.call.progress", payload, parentToolId });
      },
      boxed && ((toolId): string => boxed.newOutputOf(toolId)),
    );
    controls.over.addEventListener("abort", () => this.#progress.stop());
  }

  /** Whether a call would be lost with the engine. A subagent is not, where the relay can take it up again. */
  get anyRunning(): boolean {
    const hasRelay = !this.plan.spec.cloudEnv;
    return this.job.recap.openCalls.some((call) => call.started && !(hasRelay && isDelegation(call)));
  }

  /** While a new engine starts, makes ready what the approved calls that it will be served need. A fault is left to the call. */
  expectApproved(): void {
    for (const { toolName, wait } of this.job.recap.openCalls) {
      if (wait?.answer?.decision !== "approve") continue;
      const { changesFiles = true, file } = this.plan.specOf(toolName) ?? {};
      if (changesFiles) this.job.files.prepare();
      if (toolName === "Bash" || file?.use === "write") this.boxed?.box().catch(() => {});
    }
  }

  observe(message: SDKMessage): void {
    this.#progress.observe(message);
    this.subagents.observe(message);
  }

  asked(call: Pick<Call, "toolId" | "toolName" | "input" | "parentToolId">): void {
    if (!this.#announced.has(call.toolId)) this.#record(call);
    this.#announced.add(call.toolId);
    this.#awaited.get(call.toolId)?.();
  }

  answered(toolId: string, output: string, isError: boolean, diff?: string): void {
    if (this.subagents.isInBackground(toolId)) return;
    const { recap, calls, journal } = this.job;
    const call = recap.calls.get(toolId);
    this.#announced.delete(toolId);
    this.#progress.ended(toolId);
    this.boxed?.answered(toolId, isError);
    if (call) this.gate.ended(call);
    if (call) void this.#closeFiles([call]);
    // A call that waits for approval is closed by the gate, which withdraws the approval first.
    if (!call || call.outcome || call.wait?.open) return;
    // Without asking the gate, the engine answers for a tool that it was never given, and for a file that is denied.
    const unavailable = call.started ? undefined : (this.plan.unavailable(call.toolName) ?? this.#denial(call));
    if (unavailable) return calls.refused(call, unavailable.reason, unavailable);
    for (const event of isError ? [] : this.plan.eventsAfter(call)) journal.emit(event);
    const successLine = this.job.brief.call?.successLine;
    const failed = isError || (successLine !== undefined && !output.trimEnd().endsWith(successLine));
    calls.finished(call, output, failed, diff);
  }

  /** An agent's calls are over, whether or not their results have arrived. What changes while it thinks is not theirs. */
  batchEnded(agentId: string | undefined): Promise<void> {
    const parent = this.subagents.callOf(agentId);
    const isKnown = agentId === undefined || parent !== undefined;
    return this.#closeFiles([...this.#changing].filter(({ parentToolId }) => isKnown && parentToolId === parent));
  }

  #denial({ toolName, input }: Call): Verdict | undefined {
    const verdict = judgeByWorkspace({ tool: toolName, input }, this.plan.place);
    return verdict?.tier === "forbidden" ? verdict : undefined;
  }

  async decide(request: GateRequest): Promise<GateAnswer> {
    const { toolId } = request;
    if (!this.#announced.has(toolId)) {
      await settlesWithin(new Promise<void>((resolve) => this.#awaited.set(toolId, resolve)), MESSAGE_WAIT_MS);
      this.#awaited.delete(toolId);
    }
    return this.#admit(this.#callFor(request), request);
  }

  async #admit(call: Call, request: GateRequest): Promise<GateAnswer> {
    const { boxed } = this;
    const answer = await this.gate.decide(call, {
      ...request,
      input: boxed?.inputAsMeant(request.input) ?? request.input,
    });
    if (!answer.allowed || call.outcome || this.controls.over.aborted) return answer;
    this.#progress.started(call.toolId);
    const place = { ...this.plan.place, cwd: request.cwd };
    this.engine.fileNotes.add(
      request.agentId,
      this.plan.instructionsFor({ tool: call.toolName, input: answer.input }, place),
    );
    const next = this.plan.callsAfter(call);
    if (next.length > 0) this.engine.callNext(request.agentId, next);
    if (!boxed) return answer;
    if (call.toolName === "Bash") boxed.expect(call, answer.input);
    const notes = [answer.noteForModel ?? [], request.agentId === undefined ? boxed.news.take() : []].flat();
    return { ...answer, noteForModel: notes.join("\n") || undefined };
  }

  async confirm(request: GateRequest): Promise<GateAnswer> {
    const call = this.#callFor(request);
    if (this.gate.isReopenedBy(call, request)) {
      this.#progress.ended(call.toolId);
      this.boxed?.answered(call.toolId, true);
      await this.#closeFiles([call]);
      return this.#admit(call, request);
    }
    const answer = await this.gate.decide(call, request);
    if (BOX_TOOLS.has(request.toolName) && answer.allowed && !this.controls.over.aborted) {
      const { toolName, input } = request;
      this.answered(
        call.toolId,
        toolName === NETWORK_TOOL ? `The sandbox may reach ${String(input.host)}.` : "Allowed.",
        false,
      );
    }
    return answer;
  }

  #callFor({ toolId, toolName, input, agentId }: GateRequest): Call {
    this.controls.over.throwIfAborted();
    const call = this.#announced.has(toolId) ? this.job.recap.calls.get(toolId) : undefined;
    if (call) return call;
    this.#announced.add(toolId);
    return this.#record({ toolId, toolName, input, parentToolId: this.subagents.callOf(agentId) });
  }

  #record(call: Pick<Call, "toolId" | "toolName" | "input" | "parentToolId">): Call {
    const runsInClient = this.plan.specOf(call.toolName)?.runsIn === "client";
    return this.job.calls.asked({ ...call, ...(runsInClient && { runsInClient }) });
  }

  /** It also waits for calls that were closed before. */
  #closeFiles(calls: readonly Call[]): Promise<void> {
    const open = calls.filter((call) => this.#changing.delete(call));
    const leavesProcess = open.some(({ started, input }) => started && input.run_in_background === true);
    return this.job.files.close(
      open.map(({ toolId }) => toolId),
      { leavesProcess },
    );
  }

  async #beforeStart(call: Call, input: ToolInput, cwd: string): Promise<void> {
    const { job, controls } = this;
    const boxed = call.toolName === "Bash" ? this.boxed : undefined;
    const { changesFiles = true, file } = this.plan.specOf(call.toolName) ?? {};
    if (changesFiles) {
      const paths = filesWrittenBy(this.plan, call.toolName, input, cwd)?.map((path) => relative(job.folder, path));
      this.#changing.add(call);
      const opened = job.files.open(call.toolId, paths, this.#isBackgroundRunning);
      await abortable(Promise.all([opened, boxed?.box()]), controls.over);
    }
    // The environment's set-up command may change the workspace.
    if (!isPlanning(job)) await boxed?.prepare();
    if (file?.use === "write") await this.boxed?.prepareWrite(call);
    await controls.mayStart();
  }
}
