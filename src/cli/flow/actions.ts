import { mkdirSync } from "node:fs";
import { isFlowKey, readFlow } from "../../flows/definition/load.js";
import { exportFlowRun } from "../../flows/export.js";
import { followFlowRun, openApprovals } from "../../flows/follow.js";
import { hasPassed } from "../../flows/passed.js";
import type { LongreinApi } from "../../protocol/api.js";
import { questionsSchema } from "../../protocol/approvals.js";
import { messageOf } from "../../protocol/errors.js";
import type { FlowRun, FlowsApi, ResumeRequest } from "../../protocol/flows.js";
import { type BranchOptions, isolationOf } from "../branch-options.js";
import { type CommandRuntime, connectForWork, withRecords } from "../connect.js";
import { EXIT, usageError } from "../exit.js";
import { watchInterrupts } from "../interrupts.js";
import { noteBranch } from "../terminal/branch.js";
import { followRun } from "../terminal/follow-run.js";
import { hasTerminal, Keyboard } from "../terminal/keyboard.js";
import { explainUnattended } from "../terminal/outcome.js";
import { note, print, printJson, reportError, warn } from "../terminal/output.js";
import { paint, visible } from "../terminal/text.js";
import { noteEvent, reportEnding, silentView, stepView } from "./report.js";

export interface FlowOptions extends BranchOptions {
  cwd?: string;
  agent?: string;
  user?: string;
  input?: Record<string, string>;
  maxBudgetUsd?: number;
  answer?: string;
  wait?: boolean;
  export?: string;
  config?: string;
  json?: boolean;
}

type Begin = (flows: FlowsApi, place: { api: LongreinApi; folder: string }, limits: ResumeRequest) => Promise<FlowRun>;

async function withFlows<T>({ client, core }: CommandRuntime, use: (flows: FlowsApi) => Promise<T>): Promise<T> {
  if (client) return use(client.flows);
  if (!core) throw new Error("The connection has neither a server nor a runtime.");
  const { flows, close } = (await import("../../flows/local.js")).localFlows(core, reportError);
  return use(flows).finally(close);
}

function withFlowRecords<T>({ config }: FlowOptions, use: (flows: FlowsApi) => Promise<T>): Promise<T> {
  return withRecords(config, (connection) => withFlows(connection, use));
}

/** Shows a flow run until it ends, or until it needs a person who is not there. */
async function show(
  api: LongreinApi,
  flows: FlowsApi,
  begun: FlowRun,
  { json, wait }: FlowOptions,
  signal: AbortSignal,
): Promise<void> {
  const keyboard = hasTerminal() ? new Keyboard() : undefined;
  for await (const event of followFlowRun(api, flows, begun)) {
    if (json) printJson(event);
    else noteEvent(event);
    if (event.type !== "phase.started") continue;
    const view = json || event.phase !== "work" ? silentView : stepView(begun.cwd ?? begun.workingDirectory);
    try {
      if (keyboard || wait) await followRun(api, event.runId, { view, keyboard, signal });
      else for await (const _ of openApprovals(api, event.runId, view.show)) if (!signal.aborted) return;
    } finally {
      view.rest();
    }
    if (!keyboard && (event.phase === "work" || event.phase === "verify")) await explainUnattended(api, event.runId);
  }
}

/** Better to refuse the folder now than after hours of work. */
function prepareExport(folder: string): void {
  try {
    mkdirSync(folder, { recursive: true });
  } catch (error) {
    throw usageError(`Cannot export to ${folder}: ${messageOf(error)}`);
  }
}

async function conduct(options: FlowOptions, begin: Begin): Promise<void> {
  if (options.export) prepareExport(options.export);
  const connection = await connectForWork(options);
  const { signal, release } = watchInterrupts();
  try {
    const flowRun = await withFlows(connection, async (flows) => {
      const limits = { maxBudgetUsd: options.maxBudgetUsd, unattended: !hasTerminal() && !options.wait };
      const begun = await begin(flows, connection, limits);
      const { flowRunId, title } = begun;
      if (options.json) printJson({ type: "flow.started", flowRunId, flowKey: begun.flowKey });
      else note(`${paint("bold", visible(title))} ${paint("dim", `(flow run ${flowRunId})`)}\n`);
      let cancelling: Promise<unknown> | undefined;
      const stop = (): void => {
        cancelling = flows.cancel(flowRunId).catch(reportError);
      };
      if (signal.aborted) stop();
      signal.addEventListener("abort", stop);
      await show(connection.api, flows, begun, options, signal);
      signal.removeEventListener("abort", stop);
      await cancelling;
      return flows.getRun(flowRunId);
    });
    reportEnding(flowRun, options.json);
    if (flowRun.threadId && !options.json) await noteBranch(connection.api, flowRun.threadId);
    if (options.export) await exportFlowRun(flowRun, options.export);
    const problem = flowRun.pullRequest?.problem;
    if (problem) warn(problem.message);
    if (!hasPassed(flowRun) || (problem && problem.code !== "no_changes"))
      process.exitCode = signal.aborted ? EXIT.interrupted : EXIT.failed;
  } finally {
    await connection.close();
    release();
  }
}

export async function run(file: string, options: FlowOptions): Promise<void> {
  const { flow, warnings } = isFlowKey(file) ? { flow: file, warnings: [] } : readFlow(file);
  warnings.forEach(warn);
  const { agent, user: userId, input: inputs, draft } = options;
  const pullRequest = options.pullRequest && { draft };
  await conduct(options, (flows, { folder }, limits) =>
    flows.start({
      flow,
      workingDirectory: folder,
      agent,
      userId,
      inputs,
      pullRequest,
      ...isolationOf(options),
      ...limits,
    }),
  );
}

async function answerPause(api: LongreinApi, flows: FlowsApi, resumed: FlowRun, answer: string): Promise<void> {
  for await (const event of followFlowRun(api, flows, resumed)) {
    if (event.type !== "phase.started" || event.phase !== "pause") return;
    for await (const { approvalId, input } of openApprovals(api, event.runId)) {
      const answers = Object.fromEntries(
        questionsSchema.parse(input).questions.map(({ question }) => [question, answer]),
      );
      await api.approvals.answer(approvalId, { decision: "approve", answers });
      return;
    }
  }
}

export async function resume(id: string, options: FlowOptions): Promise<void> {
  const { answer } = options;
  const { workingDirectory, steps, status } = await withFlowRecords(options, (flows) => flows.getRun(id));
  if (answer !== undefined && (status === "completed" || steps.at(-1)?.phase !== "pause"))
    throw usageError(`Flow run ${id} is not paused. Leave out --answer.`);
  if (answer?.trim() === "") throw usageError('--answer is empty. Say "Go on", "Try again" or "Stop".');
  await conduct({ ...options, cwd: workingDirectory }, async (flows, { api }, limits) => {
    const resumed = await flows.resume(id, limits);
    if (answer !== undefined) await answerPause(api, flows, resumed, answer);
    return resumed;
  });
}

export async function list(options: FlowOptions): Promise<void> {
  const { items } = await withFlowRecords(options, (flows) => flows.listRuns());
  if (items.length === 0) note("There are no flow runs.");
  for (const item of items) {
    if (options.json) printJson(item);
    else
      print(
        visible(
          `${item.flowRunId}  ${item.status.padEnd(9)}  ${item.flowKey}/${item.stepId}  ${item.workingDirectory}`,
        ),
      );
  }
}

export async function cancel(id: string, options: FlowOptions): Promise<void> {
  const cancelOn = (connection: CommandRuntime): Promise<FlowRun> => withFlows(connection, (flows) => flows.cancel(id));
  const { status, endedAt } = await withRecords(options.config, cancelOn, { worker: true });
  if (endedAt !== null) return print(`Flow run ${id} is ${status}.`);
  warn(`Flow run ${id} was told to stop, and is still ${status}. See "longrein flow list".`);
  process.exitCode = EXIT.failed;
}

export async function exportFiles(id: string, folder: string, options: FlowOptions): Promise<void> {
  const flowRun = await withFlowRecords(options, (flows) => flows.getRun(id));
  prepareExport(folder);
  await exportFlowRun(flowRun, folder);
  print(visible(folder));
}
