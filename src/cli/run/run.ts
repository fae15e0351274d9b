import { controlsAfter } from "../../protocol/controls.js";
import type { FinalEventType } from "../../protocol/endings.js";
import type { RunEvent } from "../../protocol/events.js";
import type { Thread } from "../../protocol/threads.js";
import { requireProposable } from "../../util/pull-requests.js";
import { GO_ON, turnsIn } from "../../util/typed-controls.js";
import { connectForWork, type WorkRuntime } from "../connect.js";
import { controlsOf, flagsOf } from "../control-options.js";
import { converse, type Message, openThread } from "../conversation.js";
import { EXIT } from "../exit.js";
import { watchInterrupts } from "../interrupts.js";
import { proposeWork } from "../pull-request.js";
import { noteBranch } from "../terminal/branch.js";
import { hasTerminal, Keyboard } from "../terminal/keyboard.js";
import { describeRefusals, reachedTurnLimit, refusalsIn } from "../terminal/outcome.js";
import { note } from "../terminal/output.js";
import { answerView, jsonView, type RunView, TextView, tellingOfWaits } from "../terminal/run-view.js";
import { paint } from "../terminal/text.js";
import { Background } from "./background.js";
import { checkPrompt, readSchema } from "./input.js";
import type { RunOptions } from "./options.js";

type Ending = RunEvent<FinalEventType> | undefined;

interface Sitting {
  connection: WorkRuntime;
  thread: Thread;
  options: RunOptions;
  keyboard: Keyboard | undefined;
  /** Aborts at Ctrl-C, and when the time is up. */
  signal: AbortSignal;
  background: Background;
}

export async function run(words: string[], options: RunOptions): Promise<void> {
  const fromStdin = words.join(" ") === "-";
  const outputSchema = options.outputSchema === undefined ? undefined : await readSchema(options.outputSchema);
  const prompt = await checkPrompt(fromStdin ? undefined : words.join(" "));
  const { signal: interrupted, release } = watchInterrupts();
  const late = options.timeout === undefined ? undefined : AbortSignal.timeout(Math.ceil(options.timeout * 1000));
  const signal = late ? AbortSignal.any([interrupted, late]) : interrupted;
  const connection = await connectForWork(options);
  try {
    const { api } = connection;
    const thread = await openThread(connection, options);
    const { threadId } = thread;
    if (options.pullRequest) await requireProposable(api, threadId, { isNew: !options.thread });
    const keyboard = hasTerminal() && !fromStdin ? new Keyboard() : undefined;
    const sitting = { connection, thread, options, keyboard, signal, background: new Background() };
    const message = { prompt, outputSchema, maxBudgetUsd: options.maxBudgetUsd, ...controlsOf(options) };
    const endings = await carryThrough(sitting, message);
    const ending = endings.at(-1);
    const isDone = ending?.type === "run.completed";
    if (!isDone && late?.aborted) note(paint("red", `Timed out after ${options.timeout} s (--timeout).`));

    await sitting.background.settle(connection, threadId);
    const isOnlyPlan = isDone && (await api.runs.get(ending.runId)).plan?.accepted === false;
    if (options.pullRequest && isDone) await proposeWork(api, threadId, options);
    if (thread.branch && !options.json && !interrupted.aborted) await noteBranch(api, threadId, options.server);
    if (!options.json && !options.quiet) note(paint("dim", nextStep(sitting, ending, isOnlyPlan)));
    const refusals = (await Promise.all(endings.map((each) => (each ? refusalsIn(api, each.runId) : [])))).flat();
    const lastLine = describeRefusals(refusals, { all: options.failOnRefusal });
    if (lastLine) note(paint("yellow", lastLine));
    if (!isDone) process.exitCode = interrupted.aborted ? EXIT.interrupted : EXIT.failed;
    else if (options.failOnRefusal && refusals.length > 0) process.exitCode = EXIT.refused;
  } finally {
    await connection.close();
    release();
  }
}

/** Runs the prompt, and goes on past each turn limit for as long as the person wants. Gives each run's ending. */
async function carryThrough(sitting: Sitting, message: Message): Promise<Ending[]> {
  const { connection, thread, options, keyboard, signal } = sitting;
  const { json, quiet, wait } = options;
  const view = viewFor(sitting);
  const ending = await converse(connection, thread, message, { view, keyboard, signal, wait, quiet: json || quiet });
  // A limit that the command itself sets is meant.
  if (!keyboard || options.maxTurns !== undefined || !reachedTurnLimit(ending)) return [ending];
  const maxBudgetUsd = message.maxBudgetUsd && message.maxBudgetUsd - ending.payload.costUsd;
  if (maxBudgetUsd !== undefined && maxBudgetUsd <= 0) return [ending];
  const answer = (await keyboard.read(paint("bold", "Go on? [y/N, or a number of turns] "), { signal })) ?? "";
  if (!turnsIn(answer) && !/^y(es)?$/i.test(answer.trim())) return [ending];
  const controls = controlsOf(
    { maxTurns: turnsIn(answer) },
    controlsAfter(await connection.api.runs.get(ending.runId)),
  );
  return [ending, ...(await carryThrough(sitting, { ...message, ...controls, prompt: GO_ON, maxBudgetUsd }))];
}

function viewFor({ thread, options, keyboard, background }: Sitting): RunView {
  const isStructured = options.outputSchema !== undefined;
  const chosen = options.json ? jsonView : options.quiet ? answerView : new TextView(thread.cwd, { isStructured });
  const view = options.wait && !keyboard ? tellingOfWaits(chosen, options.server) : chosen;
  return {
    show(event): void {
      background.see(event);
      view.show(event);
    },
    rest: () => view.rest(),
  };
}

function nextStep({ thread, options }: Sitting, ending: Ending, isOnlyPlan: boolean): string {
  const { server, model, effort, maxTurns, outputSchema, plan } = options;
  const command = `longrein run${flagsOf({ thread: thread.threadId, server, model, effort })}`;
  if (isOnlyPlan) return `Nothing was changed. To carry the plan out: ${command} "Carry out the plan."`;
  if (!reachedTurnLimit(ending)) return `To continue: ${command} PROMPT`;
  const more = flagsOf({ "max-turns": Math.max(100, maxTurns ?? 0), "output-schema": outputSchema });
  return `To go on, with room for more turns: ${command}${more}${plan ? " --plan" : ""} "Go on."`;
}
