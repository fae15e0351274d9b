import { once } from "node:events";
import type { Boxes } from "../../box/boxes.js";
import { KILLED } from "../../box/commands.js";
import type { Engine } from "../../engine/engine.js";
import { failureOf, modelFailure } from "../../engine/failures.js";
import type { EngineListener, GateAnswer, GateRequest } from "../../engine/listener.js";
import type { ModelCall, ModelFault } from "../../engine/model-fault.js";
import { INSTRUCTIONS_TOPIC } from "../../engine/topics.js";
import { Translator } from "../../engine/translator.js";
import { codeOf, messageOf } from "../../protocol/errors.js";
import { ClaudeAgentError, ProcessError, type SDKMessage, type SDKResultMessage } from "../../sdk/index.js";
import { findRun } from "../../store/runs.js";
import { readSteers } from "../../store/steers.js";
import { STORAGE_UNREACHABLE } from "../../store/store.js";
import { reminder } from "../../util/notes.js";
import { Routine } from "../../util/routine.js";
import type { Spent } from "../../util/spent.js";
import type { Plan } from "../plan/types.js";
import { prepareThread } from "./box/prepare.js";
import { Conversation } from "./conversation.js";
import type { Ending, Job, Pause } from "./job.js";
import { takenOver } from "./journal.js";
import {
  endingFromCalls,
  hasBudget,
  MAX_OUTPUT_TRIES,
  missingOutput,
  priceUnknown,
  spentBudget,
  turnLimit,
} from "./limits.js";
import { ModelWaits } from "./model-waits.js";
import { planTopics } from "./planning.js";
import type { HookAnswer } from "./plugin-hooks/answer.js";
import type { HookOccasion } from "./plugin-hooks/plugin-hooks.js";
import { afterNotes } from "./prompts.js";
import { isHandedOver } from "./recap.js";
import type { Start } from "./recovery.js";
import { endingOfCompaction, lastingNotes } from "./summaries.js";
import { ToolTraffic } from "./tool-traffic.js";

/** How long an interrupted engine may take to report, before it is ended instead. */
const INTERRUPT_MS = 3000;
const PAUSE_CHECK_MS = 200;

/** How far a shutdown has come: runs go on, then no new tool starts, then everything stops. */
export type Shutdown = "draining" | "holding" | "now";

/**
 * starting → working → answered → over. A message that slips in takes `answered` back to `working`. A cancel or a limit
 * takes `working` to `stopping`, and any other state straight to `over`, as do a pause, a crash and a fault.
 */
type State =
  /** The engine is getting ready, and has been sent nothing. */
  | { is: "starting" }
  /** The engine owes an answer. */
  | { is: "working" }
  /** Every message has its answer, and the run ends so unless one more arrives. */
  | { is: "answered"; ending: Ending }
  /** The run ends so as soon as the engine has stopped. No more calls start. */
  | { is: "stopping"; ending: Ending }
  /** With no outcome, the run could not be recorded. */
  | { is: "over"; outcome?: Ending | Pause };

function deathOf(error: unknown): Pause {
  // In a view, a killed engine shows as the status that a shell would give it.
  const signal = error instanceof ProcessError && (error.signal ?? (error.exitCode === KILLED && "SIGKILL"));
  const cause = signal ? `was killed by ${signal}` : `stopped (${messageOf(error)})`;
  return { kind: "paused", reason: `The engine ${cause}.`, crashed: true };
}

/** One stretch of a run on one engine: until the run ends, parks, or loses the engine. */
export class Attempt implements EngineListener {
  /** Whether the engine ended its turn and owes nothing, so that the thread's next run can have it. */
  engineIsIdle = false;
  readonly #over = new AbortController();
  readonly #traffic: ToolTraffic;
  readonly #translator: Translator;
  readonly #modelWaits: ModelWaits;
  readonly #conversation: Conversation;
  readonly #control = new Routine(
    () => this.#obeyControls(),
    (error) => this.#fail(error),
  );
  /** The main agent's latest answer, which stands only if no subagent's report follows. */
  #heldResult: SDKResultMessage | undefined;
  #state: State = { is: "starting" };
  #outputTries = 0;
  #windowTokens = 0;

  constructor(
    private readonly job: Job,
    private readonly plan: Plan,
    private readonly engine: Engine,
    boxes: Boxes,
    private readonly start: Start,
    private readonly shutdown: () => Shutdown | undefined,
  ) {
    const traffic = new ToolTraffic(job, plan, engine, boxes, {
      over: this.#over.signal,
      refuseIfStopping: () => this.#refuseIfStopping(),
      mayStart: () => this.#mayStartTool(),
      onAnswered: () => this.#control.trigger(),
    });
    this.#traffic = traffic;
    this.#modelWaits = new ModelWaits(job, plan, {
      over: this.#over.signal,
      canLeave: (call) => this.#canLeaveDuring(call),
      leave: (call) => this.#leaveDuring(call),
    });
    this.#conversation = new Conversation(job, engine, start.deliveredSteers);
    this.#translator = new Translator({
      emit: (draft) => job.journal.emit(draft),
      turnBegan: () => this.#onTurn(),
      responded: (draft) => plan.logsResponses && job.journal.emit(draft),
      callAsked: (call) => traffic.asked(call),
      callAnswered: (...answer) => traffic.answered(...answer),
      retrying: (message, discardedMessageIds) =>
        job.journal.emit({ type: "run.retrying", payload: { message, discardedMessageIds } }),
    });
  }

  /** Rejects if the run can no longer be recorded. */
  async run(): Promise<Ending | Pause> {
    const { context, run, journal } = this.job;
    const { signal } = this.#over;
    const unsubscribe = context.store.signals.subscribe((heard) => {
      if (heard.kind === "unknown" || (heard.kind === "control" && heard.runId === run.id)) this.#control.trigger();
    });
    journal.failed.addEventListener("abort", () => this.#fail(journal.failed.reason), { signal });
    const pauseTimer = setInterval(() => this.#pauseIfDue(), PAUSE_CHECK_MS);
    const over = once(signal, "abort");
    this.#begin().catch((error: unknown) => this.onDeath(error));
    this.#control.trigger();
    await over;
    clearInterval(pauseTimer);
    unsubscribe();
    await this.#control.stop();
    const outcome = this.#state.is === "over" ? this.#state.outcome : undefined;
    const isOver = outcome !== undefined && outcome.kind !== "paused";
    await this.#traffic.boxed?.leave({ isOver, endsAll: isOver && this.#endsBackground(outcome.kind) });
    if (!outcome) throw signal.reason;
    return outcome;
  }

  onMessage(message: SDKMessage): void {
    if (this.#over.signal.aborted) return;
    // The engine would go on retrying a refused key for minutes.
    if (message.type === "system" && message.subtype === "api_retry" && message.error === "authentication_failed") {
      return this.#stop({ kind: "failed", ...modelFailure(401) });
    }
    this.#traffic.observe(message);
    this.#translator.translate(message);
    if (message.type === "result") this.#onResult(message);
    else if (this.#heldResult && !this.#traffic.subagents.keepRunOpen) this.#onAnswer(this.#heldResult);
    // The parent would begin a turn on the report of a subagent that a limit has stopped.
    else if (this.#stopping && message.type === "system" && message.subtype === "task_notification") this.#endIfIdle();
  }

  onDeath(error: unknown): void {
    this.#end(this.#stopping ?? deathOf(error));
  }

  waitOut(call: ModelCall, fault: ModelFault): Promise<boolean> {
    return this.#modelWaits.waitOut(call, fault);
  }

  decide(request: GateRequest): Promise<GateAnswer> {
    return this.#traffic.decide(request);
  }

  confirm(request: GateRequest): Promise<GateAnswer> {
    return this.#traffic.confirm(request);
  }

  async tellPlugins(occasion: HookOccasion): Promise<HookAnswer> {
    const answer = await this.#traffic.hooks.at(occasion);
    const isPrompt = occasion.hook_event_name === "UserPromptSubmit";
    const mayHalt = !/Stop|Compact/.test(occasion.hook_event_name);
    const message = (isPrompt && answer.objection) || (mayHalt && answer.halt);
    // Left to the engine, the run would end as a success with no answer.
    if (message) this.#stopAfterCalls({ kind: "failed", code: "hook_stopped", message });
    return answer;
  }

  async lateOutputOf(toolId: string): Promise<string | undefined> {
    return this.#traffic.boxed?.lateOutputOf(toolId);
  }

  async notesAfterSummary(): Promise<string[]> {
    const { job, engine, plan } = this;
    engine.pass.edits.outdateThinking();
    engine.told.blur();
    const lasting = await lastingNotes(job, plan, engine).catch((error: unknown) => void this.#fail(error));
    // No turn follows a summary that was asked for, and the next prompt brings the topics.
    const topics = job.brief.compacts ? [] : this.#topicNotes();
    return [
      ...topics,
      ...(plan.output ? [plan.output.instruction] : []),
      ...(lasting ?? []),
      ...(await this.#traffic.hooks.notesAtStart("compact")),
    ];
  }

  notesForSubagent(): string[] {
    return [this.plan.topics[INSTRUCTIONS_TOPIC] ?? []].flat();
  }

  async reasonToStop(agentId: string | undefined): Promise<string | undefined> {
    const { job, plan } = this;
    const filesSeen = this.#traffic.batchEnded(agentId);
    // Left to the engine, a fault here would end the turn as a success.
    await this.#checkBudget().catch((error: unknown) =>
      error instanceof ClaudeAgentError ? this.onDeath(error) : this.#fail(error),
    );
    await filesSeen;
    if (agentId !== undefined && !this.#stopping) return this.#traffic.subagents.countTurn(agentId);
    if (endingFromCalls(job, plan)) return "The answer was recorded. This turn is over.";
    if (job.recap.turn >= plan.limits.turns) this.#stopAfterCalls(turnLimit(plan.limits.turns));
    return this.#stopping && "This run was stopped.";
  }

  /** How the run is to end, once it is stopping. */
  get #stopping(): Ending | undefined {
    return this.#state.is === "stopping" ? this.#state.ending : undefined;
  }

  /** For a limit, which lets the calls that are running finish. */
  #stopAfterCalls(ending: Ending): void {
    if (this.#state.is === "working") this.#state = { is: "stopping", ending };
  }

  async #begin(): Promise<void> {
    const { engine, job, start } = this;
    this.#traffic.expectApproved();
    const [notices] = await Promise.all([engine.ready, job.files.resume()]);
    await Promise.all([engine.offer(this.plan.tools), this.#traffic.boxed?.news.checkFolders()]);
    const preparations = job.recap.calls.size > 0 ? [] : this.plan.preparations;
    const unprepared = await prepareThread(job, preparations, this.#traffic.boxed, this.#over.signal);
    const opensThread = job.run.position === 1 && start.content.length > 0;
    const ofPlugins = opensThread ? await this.#traffic.hooks.notesAtStart("startup") : [];
    if (this.#over.signal.aborted) return;
    for (const notice of notices.splice(0)) job.journal.notice(notice);
    engine.pass.staged = start.staged;
    const sent = this.#sendPrompt([...unprepared, ...ofPlugins]);
    this.#state = { is: "working" };
    engine.attach(this);
    await sent;
    this.#traffic.boxed?.news.markFolders();
    this.#control.trigger();
  }

  async #sendPrompt(notes: readonly string[]): Promise<void> {
    const { job, engine, start } = this;
    if (job.brief.compacts) return this.#conversation.compact();
    if (job.brief.isReaction && engine.hasUnpromptedTurn) return;
    return this.#conversation.send(afterNotes([...this.#notesAtStart(), ...notes], start.content), start.id);
  }

  #notesAtStart(): string[] {
    const { start } = this;
    // A response that is served again must follow what it followed the first time.
    if (start.staged && start.content.length === 0) return [];
    return [...this.#topicNotes(), ...(this.#traffic.boxed?.news.take() ?? [])];
  }

  #topicNotes(): string[] {
    return this.engine.told.notesFor({ ...this.plan.topics, ...planTopics(this.job) });
  }

  #onTurn(): void {
    const { journal, recap } = this.job;
    const max = this.plan.limits.turns;
    if (recap.turn >= max) this.#stop(turnLimit(max));
    else journal.emit({ type: "ui.iteration", payload: { current: recap.turn + 1, max } });
  }

  #onResult(result: SDKResultMessage): void {
    this.#spend(this.engine.meter.take(result));
    this.#windowTokens = Math.max(0, ...Object.values(result.modelUsage).map(({ contextWindow }) => contextWindow));
    this.#conversation.takeResult(result);
    this.#onAnswer(result);
  }

  #onAnswer(result: SDKResultMessage): void {
    const { job, plan, engine } = this;
    const { keepRunOpen } = this.#traffic.subagents;
    this.#heldResult = keepRunOpen ? result : undefined;
    const failure = failureOf(result);
    this.engineIsIdle = !this.#conversation.awaitsAnswer && !keepRunOpen;
    const failed = this.#stopping ?? (failure && ({ kind: "failed", ...failure } as const));
    if (failed) return this.#end(failed);
    if (!this.engineIsIdle) return;

    if (job.brief.compacts) return void this.#endCompaction(result.subtype === "success" ? result.result : "");
    const settled = endingFromCalls(job, plan);
    if (!settled && plan.output) {
      if (++this.#outputTries >= MAX_OUTPUT_TRIES) return this.#end(missingOutput("It answered in prose."));
      this.engineIsIdle = false;
      return void this.#conversation
        .send(reminder(plan.output.instruction))
        .catch((error: unknown) => this.onDeath(error));
    }
    const text = this.#translator.answerSoFar + (result.subtype === "success" ? result.result : "");
    this.#state = { is: "answered", ending: settled ?? { kind: "completed", text } };
    // A turn that the engine now begins by itself belongs to the next run.
    engine.detach();
    this.#control.trigger();
  }

  /** No response says how full the context is now, so the engine is asked. */
  async #endCompaction(text: string): Promise<void> {
    const use = await this.engine.client.getContextUsage({ detail: "summary" }).catch(() => undefined);
    this.#translator.contextTokens = use?.totalTokens ?? 0;
    this.#end(endingOfCompaction(this.#translator.wasSummarised, text));
  }

  /** Acts on what people have done meanwhile, and ends the run once nothing more is waiting for an answer. */
  async #obeyControls(): Promise<void> {
    const { context, run } = this.job;
    const conversation = this.#conversation;
    try {
      const state = this.#state;
      if (state.is === "answered" && !this.#traffic.boxed?.isAsking && (await conversation.close()))
        return this.#end(state.ending);
      const stored = await findRun(context.store.db, run.id);
      if (stored?.epoch !== run.epoch) throw takenOver();
      if (this.#over.signal.aborted || this.#stopping) return;
      if (stored.cancel_requested) return this.#stop({ kind: "cancelled" });
      await this.#traffic.gate.waits.refresh();
      if (this.#state.is === "starting" || stored.steer_count === conversation.steersRead) return;
      const steers = await readSteers(context.store.db, run.id, conversation.steersRead);
      if (this.#over.signal.aborted || this.#stopping) return;
      // With no pause from here to the sending, no result can slip in and end the run without them.
      const sent = conversation.sendSteers(steers);
      if (!conversation.awaitsAnswer) return this.#control.trigger();
      this.#state = { is: "working" };
      this.engineIsIdle = false;
      this.engine.attach(this);
      await sent;
    } catch (error) {
      // The store signals when it is back; an engine's death is reported by the engine.
      if (codeOf(error) !== STORAGE_UNREACHABLE && !(error instanceof ClaudeAgentError)) throw error;
    }
  }

  #spend(spent: Spent): void {
    const { journal } = this.job;
    if (spent.unpricedTokens && !journal.spent.unpricedTokens) journal.notice(priceUnknown(this.engine.meter.unpriced));
    journal.spend(spent);
  }

  async #checkBudget(): Promise<void> {
    const spent = this.engine.meter.take(await this.engine.client.getSessionCost());
    this.#over.signal.throwIfAborted();
    this.#spend(spent);
    const failure = await spentBudget(this.job, this.plan);
    if (failure && !endingFromCalls(this.job, this.plan)) this.#stopAfterCalls(failure);
  }

  async #refuseIfStopping(): Promise<void> {
    if (hasBudget(this.plan)) await this.#checkBudget();
    const ending = this.#stopping;
    if (ending) throw new Error(ending.kind === "failed" ? ending.message : "the run was cancelled.");
  }

  async #mayStartTool(): Promise<void> {
    // A run whose transcript cannot be stored is going to fail, so it should change nothing more.
    await this.engine.mirror.flush().catch((error: unknown) => this.#fail(error));
    await this.#refuseIfStopping();
    const shutdown = this.shutdown();
    if (shutdown === "holding" || shutdown === "now") await once(this.#over.signal, "abort");
  }

  #pauseIfDue(): void {
    const shutdown = this.shutdown();
    const { gate, subagents } = this.#traffic;
    const { waits } = gate;
    // A command's wish for the network keeps the call around it running.
    const quiet = !this.#traffic.anyRunning && !this.engine.mirror.isBehind;
    if (shutdown === "now" || (shutdown === "holding" && quiet && this.#state.is !== "answered")) {
      return this.#end(this.#stopping ?? { kind: "paused", reason: "Longrein was restarted." });
    }
    const { parkAfterSeconds } = this.plan.waits;
    if (parkAfterSeconds === undefined) return;
    const canPark = quiet && subagents.areAllHeld && !this.#translator.streaming && !this.#stopping;
    const patience = shutdown ? 0 : parkAfterSeconds * 1000;
    if (!canPark || Date.now() - waits.waitingSince < patience || this.#needsEngine()) return;
    const park = (): void => {
      const awaited = waits.waitingCalls.every(isHandedOver) ? "the client" : "approval";
      if (waits.waitingCalls.length > 0 && !this.#traffic.anyRunning && subagents.areAllHeld && !this.#needsEngine())
        this.#end({ kind: "paused", reason: `The wait for ${awaited} is over.`, parked: true });
    };
    this.#checkBudget().then(park, park);
  }

  /** In a box, a command in the background outlives its engine. */
  #needsEngine(): boolean {
    return this.#traffic.boxed?.isAsking ?? (this.engine.backgroundTasks > 0 && !this.shutdown());
  }

  /** A call that has begun would be lost with the engine, and a subagent would stand still. */
  #canLeaveDuring({ isAgentTurn }: ModelCall): boolean {
    const isQuiet = this.job.recap.openCalls.length === 0 && (isAgentTurn || !this.#translator.streaming);
    return this.#state.is === "working" && isQuiet && !this.#needsEngine();
  }

  async #leaveDuring(call: ModelCall): Promise<void> {
    await this.engine.mirror.caughtUp();
    await this.#checkBudget().catch(() => {});
    if (this.#stopping) this.#end(this.#stopping);
    else if (this.#canLeaveDuring(call)) this.#end({ kind: "paused", reason: "The wait for the model is over." });
  }

  /** Interrupts the engine, which then reports what was spent and can serve the next run. */
  #stop(ending: Ending): void {
    if (this.#stopping) return;
    if (this.#state.is !== "working") return this.#end(ending);
    this.#state = { is: "stopping", ending };
    const timer = setTimeout(() => this.#end(ending), INTERRUPT_MS);
    this.#over.signal.addEventListener("abort", () => clearTimeout(timer));
    if (!this.#endIfIdle()) this.engine.client.interrupt().catch(() => this.#end(ending));
  }

  /** While only subagents work, there is no turn whose result would end a run that is stopping. */
  #endIfIdle(): boolean {
    const ending = this.#stopping;
    if (!ending || !this.#traffic.subagents.isParentIdle) return false;
    this.engine.pass.revoke();
    const end = (): void => this.#end(ending);
    this.#checkBudget().then(end, end);
    return true;
  }

  #end(outcome: Ending | Pause): void {
    if (this.#over.signal.aborted) return;
    const usedTokens = this.#translator.contextTokens;
    const context =
      usedTokens > 0 && this.#windowTokens > 0 ? { usedTokens, windowTokens: this.#windowTokens } : undefined;
    this.#state = { is: "over", outcome: outcome.kind === "paused" ? outcome : { ...outcome, context } };
    const mustEndTasks =
      outcome.kind !== "paused" && (this.#endsBackground(outcome.kind) || this.#traffic.subagents.mayWakeAgain);
    if (outcome.kind === "paused" || (mustEndTasks && this.engine.backgroundTasks > 0)) this.engineIsIdle = false;
    this.#leaveEngine();
    this.#over.abort(new Error("The run is over."));
  }

  /** A cancel also ends the commands that run in the background. */
  #endsBackground(ending: Ending["kind"]): boolean {
    return ending === "cancelled" || this.job.brief.endsBackground;
  }

  #fail(error: unknown): void {
    if (this.#over.signal.aborted) return;
    this.#state = { is: "over" };
    this.engineIsIdle = false;
    this.#leaveEngine();
    this.#over.abort(error);
  }

  /** Closing comes before the gate's refusals can reach the engine, or a parked call would be answered as refused. */
  #leaveEngine(): void {
    if (this.engineIsIdle) this.engine.detach();
    else void this.engine.close();
  }
}
