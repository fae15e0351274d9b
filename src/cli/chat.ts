import { createInterface } from "node:readline";
import { controlsAfter, type RunControls } from "../protocol/controls.js";
import { type FinalEventType, isFinished } from "../protocol/endings.js";
import { LongreinError } from "../protocol/errors.js";
import type { RunEvent } from "../protocol/events.js";
import type { Thread } from "../protocol/threads.js";
import { shorten } from "../util/text.js";
import {
  CONTROL_COMMANDS,
  commandsMatching,
  describeControls,
  readTyped,
  type TypedCommand,
} from "../util/typed-controls.js";
import { connectForWork, type WorkOptions, type WorkRuntime } from "./connect.js";
import { type ControlOptions, controlsOf, flagsOf } from "./control-options.js";
import { converse, openThread, seeThrough, type ThreadOptions } from "./conversation.js";
import { EXIT, usageError } from "./exit.js";
import { watchInterrupts } from "./interrupts.js";
import { noteBranch } from "./terminal/branch.js";
import { complete, workspaceCommands } from "./terminal/completion.js";
import { type FollowOptions, followRun } from "./terminal/follow-run.js";
import { hasTerminal, Keyboard } from "./terminal/keyboard.js";
import { describeEnding, reachedTurnLimit } from "./terminal/outcome.js";
import { note, reportError } from "./terminal/output.js";
import { type RunView, TextView } from "./terminal/run-view.js";
import { oneLine, paint, printable } from "./terminal/text.js";

const RECAP_RUNS = 3;
const RECAP_LENGTH = 1000;
const HINT = "Ctrl-C interrupts a run, Tab completes /commands and @files, and /help lists the commands.";
const COMMANDS: readonly TypedCommand[] = [
  ...CONTROL_COMMANDS,
  { name: "new", description: "Start another thread in the same folder" },
  { name: "help", description: "List the commands" },
  { name: "exit", description: "Leave, as Ctrl-D does" },
];

export type ChatOptions = WorkOptions & ThreadOptions & ControlOptions;
type Ending = RunEvent<FinalEventType> | undefined;
type ViewOf = (thread: Thread) => RunView;

export async function chat(options: ChatOptions): Promise<void> {
  const resumeWith = `longrein chat${flagsOf({ server: options.server })}`;
  await holdChat(await connectForWork(options), { ...options, resumeWith });
}

/** Talks until the person leaves, and then closes the connection. */
export async function holdChat(
  connection: WorkRuntime,
  options: ChatOptions & { resumeWith: string },
  viewOf: ViewOf = ({ cwd }) => new TextView(cwd),
): Promise<void> {
  const session = new ChatSession(connection, viewOf, options.resumeWith);
  try {
    await session.hold(await openThread(connection, options), options);
  } finally {
    session.close();
    await connection.close();
  }
}

class ChatSession {
  readonly #keyboard = hasTerminal() ? new Keyboard() : undefined;
  readonly #history: string[] = [];
  /** Without a terminal, each line of stdin is a message. */
  readonly #piped = this.#keyboard ? undefined : createInterface({ input: process.stdin });
  readonly #pipedLines = this.#piped?.[Symbol.asyncIterator]();
  /** What each prompt is sent with. */
  #controls: RunControls = {};
  #leaving = false;
  readonly #leave = (): void => {
    this.#leaving = true;
  };

  constructor(
    readonly connection: WorkRuntime,
    readonly viewOf: ViewOf,
    readonly resumeWith: string,
  ) {
    process.once("SIGTERM", this.#leave);
  }

  close(): void {
    process.off("SIGTERM", this.#leave);
    this.#piped?.close();
  }

  async hold(first: Thread, flags: ChatOptions): Promise<void> {
    let thread = first;
    note(
      paint(
        "dim",
        `Agent ${thread.agent} in ${printable(thread.workingDirectory)}${thread.branch ? ", on a branch of its own" : ""}. ${HINT}`,
      ),
    );
    this.#controls = controlsOf(flags, await this.#catchUp(thread));
    while (!this.#leaving) {
      const message = (await this.#interruptibly((signal) => this.#read(thread, signal), true))?.trim();
      if (message === undefined || message === "/exit" || message === "/quit") break;
      if (message === "/help") {
        await this.#help(thread);
      } else if (message === "/new") {
        const { threadId, agent, userId, branch, base } = thread;
        if (branch) await noteBranch(this.connection.api, threadId, flags.server);
        thread = await openThread(this.connection, {
          agent,
          user: userId ?? undefined,
          branch: branch !== null,
          base: base ?? undefined,
        });
        note(paint("dim", `Started thread ${thread.threadId}.`));
      } else if (message !== "") {
        await this.#take(thread, message);
      }
    }
    if (thread.branch) await noteBranch(this.connection.api, thread.threadId, flags.server);
    note(paint("dim", `To continue: ${this.resumeWith} --thread ${thread.threadId}`));
    if (this.#leaving) process.exitCode = EXIT.interrupted;
  }

  /** Shows where the thread had got to, and joins any run that is still going. Gives the controls that it had. */
  async #catchUp(thread: Thread): Promise<RunControls> {
    const { api } = this.connection;
    const { items } = await api.threads.runs(thread.threadId, { limit: RECAP_RUNS });
    for (const { runId, status, prompt, text } of items.filter(({ rewound }) => !rewound).reverse()) {
      note(paint("dim", `> ${oneLine(prompt, RECAP_LENGTH)}`));
      if (isFinished(status)) {
        note(paint("dim", status === "completed" ? printable(shorten(text, RECAP_LENGTH)) : `(${status})`));
        continue;
      }
      const options = { view: this.viewOf(thread), keyboard: this.#keyboard };
      const ending = await this.#interruptibly((signal) => followRun(api, runId, { ...options, signal }));
      if (ending) note(describeEnding(ending));
    }
    return items[0] ? controlsAfter(await api.runs.get(items[0].runId)) : {};
  }

  async #read({ cwd }: Thread, signal: AbortSignal): Promise<string | undefined> {
    if (!this.#keyboard) {
      signal.addEventListener("abort", () => this.#piped?.close());
      return (await this.#pipedLines?.next())?.value;
    }
    const shown = describeControls(this.#controls).join(", ");
    return this.#keyboard.read(shown ? `${paint("cyan", `(${shown})`)} > ` : "> ", {
      signal,
      history: this.#history,
      clearFirst: true,
      complete: (line) => complete(this.connection, cwd, COMMANDS, line),
    });
  }

  async #help({ cwd }: Thread): Promise<void> {
    const ofWorkspace = await workspaceCommands(this.connection, cwd).catch(() => []);
    for (const { name, argumentHint = "", description } of commandsMatching("", COMMANDS, ofWorkspace))
      note(`${oneLine(`/${name} ${argumentHint}`, 60).padEnd(26)} ${paint("dim", oneLine(description, 100))}`);
  }

  /** Acts on what was typed: a prompt, or one of the controls. */
  async #take(thread: Thread, message: string): Promise<void> {
    const { api } = this.connection;
    const typed = readTyped(message, this.#controls, COMMANDS);
    try {
      if (typed.kind === "fault") throw usageError(typed.message);
      if (typed.kind === "compact") {
        const { instructions } = typed;
        await this.#follow(thread, (options) =>
          seeThrough(api, api.threads.compact(thread.threadId, { instructions }), options),
        );
        return;
      }
      const { controls, prompt } = typed;
      this.#controls = controls;
      if (prompt === undefined) return;
      const ending = await this.#follow(thread, (options) =>
        converse(this.connection, thread, { prompt, ...controls }, options),
      );
      if (ending && controls.mode) this.#controls = controlsAfter(await api.runs.get(ending.runId));
      if (reachedTurnLimit(ending)) note(paint("yellow", "Type /continue to go on. /turns 100 raises the limit."));
    } catch (error) {
      // A person can put one refused message right, and should not lose the conversation over it.
      if (!this.#keyboard || !(error instanceof LongreinError)) throw error;
      reportError(error);
    }
  }

  async #follow(thread: Thread, start: (options: FollowOptions) => Promise<Ending>): Promise<Ending> {
    const options = { view: this.viewOf(thread), keyboard: this.#keyboard };
    const ending = await this.#interruptibly((signal) => start({ ...options, signal }));
    if (!this.#keyboard && ending?.type !== "run.completed") process.exitCode = EXIT.failed;
    return ending;
  }

  /** At a terminal, Ctrl-C during a run ends only the run. Any other interruption ends the chat too. */
  async #interruptibly<T>(work: (signal: AbortSignal) => Promise<T>, leaves = !this.#keyboard): Promise<T> {
    const { signal, release } = watchInterrupts();
    try {
      return await work(signal);
    } finally {
      release();
      if (signal.aborted && leaves) this.#leave();
    }
  }
}
