import { setTimeout as sleep } from "node:timers/promises";
import type { Box } from "../../../box/box.js";
import type { Boxes } from "../../../box/boxes.js";
import { IN_BOX } from "../../../box/paths.js";
import type { AskGate, Permission } from "../../../box/permission.js";
import { ShellCall } from "../../../box/shell-call.js";
import { type BoxSpec, workingFolderOf } from "../../../box/spec.js";
import type { ThreadBox } from "../../../box/thread-box.js";
import type { View } from "../../../box/view.js";
import { messageOf } from "../../../protocol/errors.js";
import type { ToolInput } from "../../../protocol/events.js";
import { shorten } from "../../../util/text.js";
import type { Preparation } from "../../plan/hooks.js";
import type { Job } from "../job.js";
import type { Call } from "../recap.js";
import { HeldChanges } from "./held-changes.js";
import { BoxNews } from "./news.js";

const SET_UP_MINUTES = 30;
/** The engine's limits for a command in the foreground. */
const TIMEOUT_MS = { usual: 120_000, longest: 600_000 };
const LIVE_OUTPUT_BYTES = 8192;
const PATH_FIELDS = ["file_path", "notebook_path", "path"];
/** What a file tool makes of `~`, if it expands it before the gate is asked. */
const ENGINE_HOME = new RegExp(`^(~|${IN_BOX.engine}/home)(?=/|$)`);

interface Started {
  shell: ShellCall;
  /** When its time is up, by `#clock`. */
  dueAt: number;
  pausedBefore: number;
}

/** Connects one stretch of a run with its thread's box: commands go in, and questions and news come out. */
export class BoxTraffic {
  readonly news: BoxNews;
  /** Whether anything that a command started is running now. It may be asked after the run. */
  readonly hasProcesses: () => boolean;
  readonly #thread: ThreadBox;
  readonly #held: HeldChanges;
  readonly #calls = new Map<string, Started>();
  readonly #writes = new Set<string>();
  #questions = 0;
  /** How long questions have been open, and since when the present ones are. */
  #paused = { ms: 0, since: 0 };
  #settingUp: Promise<void> | undefined;

  constructor(
    private readonly job: Job,
    private readonly spec: BoxSpec,
    private readonly view: View,
    private readonly boxes: Boxes,
    private readonly run: { over: AbortSignal; ask: AskGate; onAnswered(): void },
  ) {
    const ask: AskGate = (call, signal) => this.#ask(call, signal);
    this.#held = new HeldChanges(job, ask, run.over);
    this.#thread = boxes.attend(job.thread.id, { ask, onHeld: () => this.#settleHeld() });
    this.hasProcesses = this.#thread.isRunningAnything.bind(this.#thread);
    this.news = new BoxNews(job, this.#thread, view);
  }

  /** While a command waits for a person, its run neither parks nor ends. */
  get isAsking(): boolean {
    return this.#questions > 0;
  }

  box(): Promise<Box> {
    return this.#thread.open(this.spec);
  }

  /** `~` is the thread's home for file tools too, and not the engine's. */
  inputAsMeant(input: ToolInput): ToolInput {
    const paths = PATH_FIELDS.flatMap((field) => {
      const path = input[field];
      return typeof path === "string" && ENGINE_HOME.test(path)
        ? [[field, path.replace(ENGINE_HOME, IN_BOX.home)]]
        : [];
    });
    return paths.length > 0 ? { ...input, ...Object.fromEntries(paths) } : input;
  }

  /** Before a command starts. Throws, which refuses the call, if the box cannot be made or its set-up has just failed. */
  async prepare(): Promise<void> {
    const box = await this.box();
    const isFirst = !this.#settingUp;
    this.#settingUp ??= this.#setUp(box);
    // After a failure the next commands run, so that the agent can mend the cause.
    await (isFirst ? this.#settingUp : this.#settingUp.catch(() => {}));
  }

  /** Undefined if it has succeeded, now or before. Otherwise what went wrong. */
  async runOnce({ key, command }: Preparation): Promise<string | undefined> {
    const { folders } = this.#thread;
    if (folders.state.prepared.includes(key)) return undefined;
    const failure = await this.#execute(await this.box(), command);
    if (failure) return `Its command ${failure.how}.\n${failure.report}`;
    folders.update(({ prepared }) => ({ prepared: [...prepared, key] }));
    return undefined;
  }

  /** Before a file tool writes, since it can plant what a command can. Throws, which refuses the call, if it cannot be watched. */
  async prepareWrite({ toolId }: Call): Promise<void> {
    this.#writes.add(toolId);
    const box = await this.box();
    await box.guard.watch();
  }

  /** The gate has let a command through, so the engine's shell may ask for it. */
  expect(call: Call, input: ToolInput): void {
    const box = this.#thread.live;
    if (!box || this.#calls.has(call.toolId)) return;
    const text = String(input.command);
    const shell = new ShellCall({
      box,
      text,
      runId: this.job.run.id,
      variables: this.job.author,
      inBackground: input.run_in_background === true,
      afterwards: async () => {
        this.#thread.lookSoon();
        return this.run.over.aborted ? [] : this.#held.settle(box);
      },
      onUnheardEnd: (status, path) =>
        this.#thread.tell(
          `The background command \`${shorten(text, 200)}\` ended with status ${status}. Its output is in ${path}.`,
        ),
    });
    const timeout = Math.min(Number(input.timeout) || TIMEOUT_MS.usual, TIMEOUT_MS.longest);
    this.#calls.set(call.toolId, { shell, dueAt: this.#clock() + timeout, pausedBefore: this.#pausedMs() });
    this.view.expected.add(shell);
  }

  newOutputOf(toolId: string): string {
    return this.#calls.get(toolId)?.shell.output?.readNew(LIVE_OUTPUT_BYTES) ?? "";
  }

  /**
   * The engine moves a command to the background when its time is up, but time spent waiting for a person does not
   * count. This waits out the rest, and gives the real output if the command ends within it.
   */
  async lateOutputOf(toolId: string): Promise<string | undefined> {
    const started = this.#calls.get(toolId);
    if (!started || started.shell.inBackground || this.#pausedMs() === started.pausedBefore) return undefined;
    const { shell, dueAt } = started;
    shell.isHeld = true;
    while (!shell.result && this.#clock() < dueAt && !this.run.over.aborted) await sleep(50);
    shell.isHeld = false;
    if (!shell.result) return undefined;
    return shell.result.status === 0 ? shell.result.output : `Exit code ${shell.result.status}\n${shell.result.output}`;
  }

  /** A call has its result. */
  answered(toolId: string, isError: boolean): void {
    const call = this.job.recap.calls.get(toolId);
    if (call) this.news.confirm(call);
    if (this.#writes.delete(toolId)) this.#settleHeld();
    const shell = this.#calls.get(toolId)?.shell;
    if (!shell) return;
    this.#calls.delete(toolId);
    if (isError) this.view.expected.delete(shell);
    if (isError) void shell.kill();
    else shell.inBackground = true;
    // A crash from now on must not hide it.
    if (!shell.result) this.#thread.lookSoon();
  }

  /** Ends the commands that have no result, and with `endsAll` whatever else the run has started. */
  async leave({ endsAll, isOver }: { endsAll: boolean; isOver: boolean }): Promise<void> {
    if (isOver) this.news.confirm();
    const unanswered = [...this.#calls.values()].map(({ shell }) => shell);
    for (const shell of unanswered) this.view.expected.delete(shell);
    await Promise.all(unanswered.map((shell) => shell.kill()));
    if (endsAll) await this.#thread.live?.commands.killRun(this.job.run.id);
    await this.boxes.leave(this.#thread);
  }

  async #ask(call: Parameters<AskGate>[0], signal: AbortSignal): Promise<Permission> {
    if (this.#questions++ === 0) this.#paused.since = performance.now();
    try {
      return await this.run.ask(call, signal);
    } catch (error) {
      return { allowed: false, reason: messageOf(error) };
    } finally {
      this.#paused = { ms: this.#pausedMs(), since: performance.now() };
      this.#questions--;
      this.run.onAnswered();
    }
  }

  /** A command in the foreground has its changes settled as it ends. */
  #settleHeld(): void {
    const box = this.#thread.live;
    if (box && this.#calls.size === 0) void this.#held.settle(box).then((notes) => this.#thread.tell(...notes));
  }

  async #setUp(box: Box): Promise<void> {
    const { setup, name } = this.spec.environment;
    const { folders } = this.#thread;
    if (setup === undefined || folders.state.setup === setup) return;
    this.job.journal.notice(`Setting up this thread: ${shorten(setup, 200)}`);
    const failure = await this.#execute(box, setup);
    if (!failure) return folders.update(() => ({ setup }));
    throw new Error(
      `this thread's set-up command (environments.${name}.setup) ${failure.how}. Later commands run without it, and the next run tries it again. Mend what it reports, or change the setting.\n${failure.report}`,
    );
  }

  /** Runs a script that is no call of the model's. Undefined if it has succeeded. */
  async #execute(box: Box, script: string): Promise<{ how: string; report: string } | undefined> {
    const late = new AbortController();
    const dueAt = this.#clock() + SET_UP_MINUTES * 60_000;
    const timer = setInterval(() => this.#clock() > dueAt && late.abort(), 1000);
    const signal = AbortSignal.any([this.run.over, late.signal]);
    const { status, output } = await box
      .exec(`set -e\n${script}`, { cwd: workingFolderOf(this.spec.sight), signal, runId: this.job.run.id })
      .finally(() => clearInterval(timer));
    const notes = [...(await box.explain(status, output)), ...(await this.#held.settle(box))];
    if (status === 0) return void this.#thread.tell(...notes);
    const how = late.signal.aborted ? `took over ${SET_UP_MINUTES} minutes` : `failed with status ${status}`;
    return { how, report: [shorten(output.trim(), 4000), ...notes].join("\n") };
  }

  #pausedMs(): number {
    return this.#paused.ms + (this.isAsking ? performance.now() - this.#paused.since : 0);
  }

  /** It stands still while a person is being asked. */
  #clock(): number {
    return performance.now() - this.#pausedMs();
  }
}
