import type { GateAnswer, GateRequest } from "../../engine/listener.js";
import type { PolicyContext } from "../../policy/index.js";
import { BOX_TOOLS } from "../../protocol/box-tools.js";
import { planIn } from "../../protocol/controls.js";
import { messageOf } from "../../protocol/errors.js";
import type { ToolInput } from "../../protocol/events.js";
import { shellWord } from "../../util/text.js";
import type { Plan } from "../plan/types.js";
import { inputThatEchoes } from "../tools/client-tools.js";
import { type Grant, noteOnCredential, type PushBox, PushGrants, withWayToRemote } from "./box/pushes/grants.js";
import type { Grounds } from "./call-recorder.js";
import type { Job } from "./job.js";
import type { PluginHooks } from "./plugin-hooks/plugin-hooks.js";
import { type Call, isDelegation, isHandedOver } from "./recap.js";
import { type Permit, Rulings } from "./rulings.js";
import { ShownFiles } from "./shown-files.js";
import { Waits } from "./waits.js";

const FILE_CHANGED = "file-changed";

function noteOn({ edited, input, remark, ofHooks }: Permit, more?: string): string | undefined {
  const notes = [
    edited && `A person changed this call's input before approving it, to: ${JSON.stringify(input)}`,
    remark && `The person who approved this call added: ${remark}`,
    ofHooks,
    more,
  ];
  return notes.filter(Boolean).join("\n") || undefined;
}

/** Decides one run's tool calls. A call starts only after its start is committed, and any fault refuses it. */
export class Gate {
  readonly waits: Waits;
  /** For each call that is running: the input that the engine was told to use, and the shell's folder. */
  readonly #granted = new WeakMap<Call, { input: ToolInput; cwd: string }>();
  readonly #pushes: PushGrants;
  readonly #shown: ShownFiles;
  readonly #rulings: Rulings;

  constructor(
    private readonly job: Job,
    private readonly plan: Plan,
    place: PolicyContext,
    private readonly run: {
      over: AbortSignal;
      hooks: PluginHooks;
      beforeAsk(): Promise<void>;
      beforeStart(call: Call, input: ToolInput, cwd: string): Promise<void>;
      engineAnswers(): Promise<boolean>;
      /** Undefined where commands have no box. */
      box?(): Promise<PushBox | undefined>;
    },
  ) {
    this.#pushes = new PushGrants(async () => run.box?.(), run.over);
    this.#shown = new ShownFiles(plan, job.folder);
    this.waits = new Waits(job, plan);
    const { hooks, beforeAsk } = run;
    const parts = { hooks, beforeAsk, pushes: this.#pushes, shown: this.#shown, waits: this.waits };
    this.#rulings = new Rulings(job, plan, place, parts);
  }

  async decide(call: Call, request: GateRequest): Promise<GateAnswer> {
    if (call.outcome && isHandedOver(call)) return { allowed: true, input: inputThatEchoes(call.outcome) };
    if (isDelegation(call) && !call.outcome && !this.#granted.has(call)) {
      // Its subagent goes on from an earlier engine. Each of its calls is judged anew.
      await this.job.calls.resumed(call);
      this.#granted.set(call, { input: forEngine(call, call.input, undefined), cwd: request.cwd });
    }
    const granted = this.#granted.get(call);
    const isReopened = this.isReopenedBy(call, request);
    if (granted && !call.outcome && !isReopened) {
      await this.job.journal.flushAndHold();
      return { allowed: true, input: granted.input };
    }
    if (!isReopened && (call.started || call.outcome))
      return { allowed: false, reason: "This call has already been decided." };
    const signal = AbortSignal.any([request.signal, this.run.over]);
    try {
      if (!granted) return await this.#carryOut(call, { ...request, workspaceAsks: undefined }, signal);
      this.#granted.delete(call);
      this.#pushes.ended(call);
      return await this.#carryOut(call, { ...request, input: call.input, cwd: granted.cwd }, signal);
    } catch (error) {
      const stopped = BOX_TOOLS.has(call.toolName)
        ? "The command that asked is no longer waiting."
        : "The run stopped before this call could start.";
      const reason = signal.aborted ? stopped : `The call was refused: ${messageOf(error)}`;
      // After a pause or a crash the call stays open, to be served again. A dying engine also withdraws its request.
      const engineDied = request.signal.aborted && !(await this.run.engineAnswers());
      if (!engineDied && !this.run.over.aborted) await this.job.calls.abandon(call, reason);
      return { allowed: false, reason };
    }
  }

  /** A workspace's own rules and hooks speak after the gate. A call that they ask about needs a person, if it has had none. */
  isReopenedBy(call: Call, { workspaceAsks }: GateRequest): boolean {
    return workspaceAsks !== undefined && this.#granted.has(call) && !call.outcome && !call.wait;
  }

  /** Called when a call has its result. */
  ended(call: Call): void {
    this.#pushes.ended(call);
  }

  async #carryOut(call: Call, request: GateRequest, signal: AbortSignal): Promise<GateAnswer> {
    const { calls, journal } = this.job;
    if (isHandedOver(call)) return { allowed: true, input: await this.#resultOf(call, signal) };
    const earlier = await calls.waitOf(call);
    const cwd = earlier?.cwd ?? request.cwd;
    const ruling = await this.#rulings.on(call, request, earlier, signal);
    if ("refusal" in ruling) {
      await calls.withdrawWait(call);
      signal.throwIfAborted();
      calls.refused(call, ruling.refusal, ruling.grounds);
      return { allowed: false, reason: ruling.refusal };
    }
    const grant = await this.#grantFor(call, ruling, cwd, signal);
    await this.run.beforeStart(call, ruling.input, cwd);
    const outdated = await this.#shown.refusalOf(call, ruling.input, cwd, ruling.wait);
    signal.throwIfAborted();
    if (outdated) calls.refused(call, outdated, { ...ruling.grounds, rule: FILE_CHANGED });
    if (call.outcome) return { allowed: false, reason: call.outcome.output };
    calls.started(call, ruling.input, ruling.grounds);
    if (this.plan.specOf(call.toolName)?.runsIn === "client") {
      await this.waits.handOver(call, cwd, ruling.grounds);
      return { allowed: true, input: await this.#resultOf(call, signal), noteForModel: noteOn(ruling) };
    }
    const plan = planIn({ toolName: call.toolName, input: ruling.input });
    if (plan) journal.emit({ type: "plan.accepted", payload: { toolId: call.toolId, plan, edited: !!ruling.edited } });
    await journal.flushAndHold();
    if (call.toolName === "Bash") await this.#pushes.begin(call, grant);
    const input = forEngine(call, withWayToRemote(ruling.input, grant), cwd === request.cwd ? undefined : cwd);
    this.#granted.set(call, { input, cwd });
    // An accepted plan is in the call's result already.
    const told = plan ? { ...ruling, edited: false } : ruling;
    return { allowed: true, input, noteForModel: noteOn(told, noteOnCredential(grant)) };
  }

  /** Waits for the client's result, and gives it as the engine is to have it. */
  async #resultOf(call: Call, signal: AbortSignal): Promise<ToolInput> {
    await this.waits.answerTo(call, signal);
    if (!call.outcome) throw new Error("its result was not recorded.");
    return inputThatEchoes(call.outcome);
  }

  /** A person's approval covers the pushes that it showed, whatever has become of the repository since. */
  async #grantFor(call: Call, permit: Permit & { grounds: Grounds }, cwd: string, signal: AbortSignal): Promise<Grant> {
    const { approval, grounds } = permit;
    const { pushes, gitCredentialFor } =
      approval?.shown ?? (await this.#rulings.foresee(call, permit.input, cwd, signal));
    const lent = approval?.answer.useGitCredential === true;
    return { pushes, gitCredentialFor, approver: grounds.approver, wait: permit.wait, lent };
  }
}

/** `approvedIn` is the folder where a command was approved, when a new engine's shell is somewhere else. */
function forEngine({ toolName, parentToolId }: Call, input: ToolInput, approvedIn: string | undefined): ToolInput {
  // Left to itself, the engine would put every subagent in the background.
  if (toolName === "Agent") return { ...input, run_in_background: input.run_in_background === true && !parentToolId };
  if (toolName !== "Bash" || approvedIn === undefined) return input;
  return { ...input, command: `cd ${shellWord(approvedIn)} || exit\n${String(input.command)}` };
}
