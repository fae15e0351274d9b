import { isAbsolute, relative, resolve } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import type {
  AgentContext,
  ContentBlock,
  LoadSessionResponse,
  SessionUpdate,
  StopReason,
} from "@agentclientprotocol/sdk";
import type { Client } from "../../client/index.js";
import { untilServed, withRetries } from "../../client/retry.js";
import type { AgentSummary } from "../../protocol/agents.js";
import { controlsAfter, type RunControls } from "../../protocol/controls.js";
import { LongreinError, messageOf } from "../../protocol/errors.js";
import type { Run } from "../../protocol/runs.js";
import type { Thread } from "../../protocol/threads.js";
import { everyItem } from "../../util/pages.js";
import { isInside } from "../../util/paths.js";
import type { Folders } from "./calls.js";
import { configOptionsOf, modesOf, withChoice } from "./choices.js";
import { type Follower, showRun } from "./follow.js";
import { promptIn } from "./prompt.js";
import { aside } from "./updates.js";

const STOP_REASONS = new Map<string, StopReason>([
  ["max_turns", "max_turn_requests"],
  ["model_refused", "refusal"],
]);

const COMPACT = /^\/compact(?:\s+(.*))?$/s;

export interface Editor {
  editor: AgentContext;
  hasForms: boolean;
  /** The project's folder, as the editor has it. */
  folder: string;
}

function stopReasonOf({ status, error }: Run): StopReason {
  if (!error) return status === "cancelled" ? "cancelled" : "end_turn";
  const reason = STOP_REASONS.get(error.code);
  if (reason) return reason;
  throw new LongreinError("internal", error.code, error.message);
}

/** A tenant is not told where its folder really is, so only its relative paths can be placed. */
function foldersOf({ cwd, workingDirectory }: Thread, editors: string): Folders {
  const locate = (named: string): string => {
    if (!isAbsolute(cwd)) return resolve(editors, named);
    const path = resolve(cwd, named);
    return isInside(workingDirectory, path) ? resolve(editors, relative(workingDirectory, path)) : path;
  };
  return { agents: cwd, locate };
}

/** One thread, as one editor sees it. The work is the server's, so closing this stops nothing. */
export class Session {
  readonly #closed = new AbortController();
  readonly #follower: Follower;
  /** By run: settles when the editor has been shown all of it. Runs are shown in turn. */
  readonly #shown = new Map<string, Promise<void>>();
  #lastShown: Promise<void> = Promise.resolve();
  /** The prompts that the editor has sent and the log has not yet repeated. */
  readonly #sent: string[] = [];
  /** Settles when the latest prompt has its run, so that a cancel cannot overtake it. */
  #sending: Promise<unknown> = Promise.resolve();
  #cancels = 0;
  #controls: RunControls = {};

  constructor(
    private readonly client: Client,
    private readonly thread: Thread,
    private readonly agent: AgentSummary | undefined,
    private readonly place: Editor,
  ) {
    this.#follower = {
      ...place,
      client,
      sessionId: thread.threadId,
      folders: foldersOf(thread, place.folder),
      signal: this.#closed.signal,
      send: (update) => this.send(update),
      isEditors: (text) => this.#sent.includes(text) && this.#sent.splice(this.#sent.indexOf(text), 1).length > 0,
    };
  }

  get choices(): Required<Pick<LoadSessionResponse, "modes">> & { configOptions: ReturnType<typeof configOptionsOf> } {
    return { modes: modesOf(this.#controls), configOptions: configOptionsOf(this.agent, this.#controls) };
  }

  /** An editor that has gone is no fault: the connection's end closes the session. */
  async send(update: SessionUpdate): Promise<void> {
    if (this.#closed.signal.aborted) return;
    await this.place.editor.notify("session/update", { sessionId: this.thread.threadId, update }).catch(() => {});
  }

  /** Shows the conversation so far. A run that is under way is then followed, although no prompt is open. */
  async replay(): Promise<void> {
    const runs: Run[] = [];
    for (const only of [undefined, "inherited"] as const)
      for await (const run of everyItem((page) => this.client.threads.runs(this.thread.threadId, { ...page, only })))
        if (!run.rewound) runs.unshift(run);
    const latest = runs.at(-1);
    if (latest) this.#controls = controlsAfter(latest);
    await new Promise<void>((caughtUp, fail) => {
      const shown = runs.map((run) => this.#show(run, caughtUp));
      Promise.all(shown).then(() => caughtUp(), fail);
    });
  }

  async offerCommands(): Promise<void> {
    const { items } = await this.client.commands.list({ workingDirectory: this.thread.workingDirectory });
    const own = {
      name: "compact",
      description: "Put a summary in the conversation's place",
      argumentHint: "what to keep",
    };
    const availableCommands = [own, ...items.filter(({ name }) => name !== own.name)].map(
      ({ name, description, argumentHint }) => ({
        name,
        description,
        input: argumentHint ? { hint: argumentHint } : null,
      }),
    );
    await this.send({ sessionUpdate: "available_commands_update", availableCommands });
  }

  async choose(id: string, value: unknown): Promise<void> {
    const { mode } = this.#controls;
    this.#controls = withChoice(this.agent, this.#controls, id, value);
    if (mode === this.#controls.mode) return;
    await this.send({ sessionUpdate: "current_mode_update", currentModeId: modesOf(this.#controls).currentModeId });
    await this.send({ sessionUpdate: "config_option_update", configOptions: this.choices.configOptions });
  }

  async prompt(blocks: readonly ContentBlock[]): Promise<StopReason> {
    const cancels = this.#cancels;
    const sending = this.#start(blocks);
    this.#sending = sending.catch(() => {});
    const run = await sending;
    await this.#show(run);
    if (this.#closed.signal.aborted) return "cancelled";
    const [ended, { title, updatedAt, context, costUsd }] = await withRetries(() =>
      Promise.all([this.client.runs.get(run.runId), this.client.threads.get(run.threadId)]),
    );
    await this.send({ sessionUpdate: "session_info_update", title, updatedAt });
    if (context) {
      const cost = { amount: costUsd, currency: "USD" };
      await this.send({ sessionUpdate: "usage_update", used: context.usedTokens, size: context.windowTokens, cost });
    }
    // The protocol wants a cancel confirmed, even one that came too late.
    return cancels === this.#cancels ? stopReasonOf(ended) : "cancelled";
  }

  /** Stops the runs that the editor is being shown, from the back so that none lets the next one start. */
  async cancel(): Promise<void> {
    this.#cancels++;
    await this.#sending;
    const { client, thread } = this;
    const shown = new Set(this.#shown.keys());
    await untilServed(async () => {
      for (const { runId } of (await client.threads.runs(thread.threadId, { only: "unfinished" })).items)
        if (shown.has(runId)) await client.runs.cancel(runId);
    }, this.#closed.signal).catch((error: unknown) =>
      this.send(aside(`The run could not be cancelled, and goes on: ${messageOf(error)}`)),
    );
  }

  close(): void {
    this.#closed.abort();
  }

  async #start(blocks: readonly ContentBlock[]): Promise<Run> {
    const { client, thread } = this;
    const { threadId } = thread;
    const message = promptIn(blocks, this.place.folder);
    // What was done at another door meanwhile comes first, and may need an answer before this prompt can start.
    const { items } = await withRetries(() => client.threads.runs(threadId));
    for (const run of items.toReversed()) if (!run.rewound) this.#show(run).catch(() => {});
    const compact = COMPACT.exec(message.prompt.trim());
    const run = compact
      ? await client.threads.compact(threadId, { instructions: compact[1] })
      : await client.runs.create({ threadId, ...message, ...this.#controls });
    this.#sent.push(run.prompt);
    return run;
  }

  #show(run: Run, onCaughtUp: () => void = (): void => {}): Promise<void> {
    const known = this.#shown.get(run.runId);
    if (known) return known;
    const shown = this.#lastShown.then(() =>
      showRun(this.#follower, run, {
        async caughtUp(): Promise<void> {
          onCaughtUp();
          // By then the editor has had its answer to the load, and can be asked things.
          await nextTurn();
        },
        news: async ({ type }) => (type === "plan.accepted" ? this.choose("mode", "default") : undefined),
      }),
    );
    this.#lastShown = shown.catch(() => {});
    this.#shown.set(run.runId, shown);
    return shown;
  }
}
