import { type HostedTool, textResult } from "../../engine/hosted-tools.js";
import { engineEventsOf } from "../../engine/plugin-events.js";
import { metadataIn } from "../../store/metadata.js";
import type { RunNeeds, StoredRequest } from "../../store/records.js";
import type { RunRow } from "../../store/runs.js";
import type { Context } from "../context.js";
import { copyAt } from "../copies/host.js";
import { openPlugins, pluginsOf } from "../plugins/plugins.js";
import type { Agent } from "../settings/types.js";
import { spentBudgetOf } from "../tenants/budget.js";
import { withinTenancy, withOwnModelsOnly } from "../tenants/confine.js";
import { contextOf } from "../tenants/root.js";
import { standInsFor } from "../tools/client-tools.js";
import * as ownTools from "../tools/list.js";
import { proposePlan } from "../tools/propose-plan.js";
import { serversOf } from "../tools/servers.js";
import { idleOutputTool, outputContract } from "../tools/structured-output.js";
import type { ToolCaller } from "../tools/tool-context.js";
import { credentialsOf, withCredentials } from "../vaults/credentials.js";
import { agentOf } from "./agents.js";
import { checkedFolderOf } from "./folder.js";
import type { Contribution, RunOutline } from "./hooks.js";
import { policyContextOf } from "./judge.js";
import { needsFilesAtOnce } from "./own-copy.js";
import { type Place, placeOf } from "./place.js";
import { contributionOf, hooksOf, withPluginServers } from "./plugins.js";
import { systemPromptOf, topicsOf } from "./prompt.js";
import { setupOf, withoutWorktrees } from "./setup.js";
import { todoEvents, todosAfterSummary } from "./todos.js";
import { ToolChoice } from "./tool-choice.js";
import type { Plan, PlannedThread } from "./types.js";
import { verdictsOf } from "./verdicts.js";

/** A spare is planned with no prompt. */
type Request = Omit<StoredRequest, "prompt"> & { prompt?: string };

/** Puts a run's plan together from its agent, its thread's folder, the extensions and the request. */
export async function planRun(
  shared: Context,
  thread: PlannedThread,
  request: Request,
  /** Left out for a spare. */
  stored?: Pick<RunRow, "id" | "position">,
): Promise<Plan> {
  const context = contextOf(shared, thread.tenant);
  const { settings } = context;
  const { work, model, gate } = request.needs ?? {};
  const credentials = await credentialsOf(context, thread);
  const named = agentOf(settings, thread);
  // A sole call is Longrein's own, and no model makes it.
  const plugins = work?.kind === "call" ? [] : await openPlugins(settings, pluginsOf(settings, named));
  const pluginHooks = hooksOf(plugins);
  const { agent: own, notices } = withinTenancy(context, withPluginServers(settings, named, plugins, thread));
  const agent = { ...own, environment: withCredentials(context, own.environment, credentials, thread) };
  const isFirst = stored?.position === 1;
  const workspace = checkedFolderOf(settings, thread);
  const copy = copyAt(settings, workspace);
  const whole = async (): Promise<void> => copy && context.copies.whenReady(copy, thread.branch ?? undefined);
  if (copy && (pluginHooks.length > 0 || needsFilesAtOnce(settings, agent, copy))) await whole();
  const run = { threadId: thread.id, agent, workspace, userId: thread.user_id, tenant: thread.tenant ?? null, request };
  const choice = new ToolChoice(settings.tools, agent, request, Boolean(thread.tenant));
  const caller = stored && choice.needsServers ? callerOf(thread, stored.id, request) : undefined;
  const parts = await Promise.all([
    serversOf(context, agent, caller, credentials),
    contributionOf(plugins, isFirst),
    ...contributionsTo(context, run, choice),
  ]);
  const readableFolders = parts.flatMap((part) => part.readableFolders ?? []);
  const place = placeOf(context, run, {
    threadId: thread.id,
    isFirst,
    hasBash: choice.lists("Bash"),
    hasHooks: pluginHooks.length > 0,
    readableFolders,
  });
  const policyContext = policyContextOf(
    { settings, sandbox: { on: context.sandbox.on } },
    agent,
    workspace,
    place.spec.trusted,
  );
  const output = request.outputSchema && (await outputContract(request.outputSchema));
  const tools = [
    ...ownToolsAt(place),
    ...parts.flatMap((part) => part.tools ?? []),
    ...(await standInsFor(choice.ofClient)),
  ];
  const servers = parts.flatMap((part) => Object.entries(part.servers ?? {}));
  const cloudEnv = work?.kind === "call" ? undefined : settings.model.cloudEnv;
  // The prompt of a reaction or a sole call is Longrein's own.
  const setup = setupOf(settings, agent, place.spec, plugins, work ? undefined : request.prompt);
  const systemPrompt = systemPromptOf(settings, agent, thread, place, setup.instructions, parts);
  const ofSubagents = [
    withoutWorktrees(setup.subagentFor),
    thread.tenant ? withOwnModelsOnly(agent, setup.subagentFor) : {},
  ];
  const verdicts = verdictsOf(settings, agent, request, choice, [...parts, ...ofSubagents], {
    ...policyContext,
    readableFolders: [...readableFolders, ...(policyContext.readableFolders ?? [])],
    own: place.own,
    clientTools: choice.ofClient.map(({ name }) => name),
  });
  return {
    ...verdicts,
    // The model may begin while its copy is being filled, but no call is judged, or runs, until that is whole.
    judge: copy ? (call, where) => whole().then(() => verdicts.judge(call, where)) : verdicts.judge,
    spec: {
      ...place.spec,
      ...setup.spec,
      model: request.model ?? model ?? agent.model,
      effort: request.effort ?? agent.effort,
      systemPrompt,
      pluginEvents: engineEventsOf(pluginHooks),
      tools: choice.ofEngine,
      mcpServers: Object.fromEntries(choice.needsServers ? servers : []),
      cloudEnv,
      fallbackModel: cloudEnv && agent.fallbackModel,
      promptCache: agent.promptCache,
      mcpTimeoutSeconds: agent.mcpTimeoutSeconds,
    },
    tools: [
      ...tools.filter(({ definition }) => choice.lists(definition.name)),
      proposePlan,
      output?.tool ?? idleOutputTool,
    ],
    topics: topicsOf(systemPrompt.topics, choice.topicsFor(place.spec.trusted), [...parts, applicationOf(request)]),
    opening: {
      skills: parts.flatMap(({ opening }) => opening?.skills ?? []),
      events: [
        ...parts.flatMap(({ opening }) => opening?.events ?? []),
        ...[...notices, ...place.notices, ...withoutTools(choice.lacking(place.spec.trusted), agent)].map(
          (message) => ({ type: "run.notice", payload: { message } }) as const,
        ),
      ],
      notes: [
        ...parts.flatMap(({ opening }) => opening?.notes ?? []),
        ...setup.notes,
        ...(output ? [output.instruction] : []),
      ],
    },
    preparations: parts.flatMap(({ preparations }) => preparations ?? []),
    logsResponses: parts.some(({ logsResponses }) => logsResponses),
    firstCalls: cloudEnv ? [] : [...parts, setup].flatMap((part) => part.firstCalls ?? []),
    callsAfter: (call) => parts.flatMap((part) => part.callsAfter?.(call) ?? []),
    pluginHooks,
    subagentFor: setup.subagentFor,
    instructionsFor: setup.instructionsFor,
    notesAfterSummary: (history) => [
      ...todosAfterSummary(history),
      ...parts.flatMap((part) => part.notesAfterSummary?.(history) ?? []),
    ],
    eventsAfter: (call) => [...todoEvents(call), ...parts.flatMap((part) => part.eventsAfter?.(call) ?? [])],
    // A flow reserves the engines of its own calls, and no other thread will work in this one's copy or own folder.
    deservesSpare: work?.kind !== "call" && !thread.cwd,
    output,
    limits: {
      ...limitsOf(agent, thread, request),
      others: [...budgetsOf(context, thread, work), ...parts.flatMap(({ overspent }) => overspent ?? [])],
    },
    patience: {
      seconds: settings.model.patienceSeconds,
      retries: settings.model.maxRetries,
      fallbackModel: agent.fallbackModel,
    },
    waits: {
      timeoutSeconds: gate?.approvalTimeoutSeconds ?? agent.approvalTimeoutSeconds,
      // Only the relay can serve a waiting call to a new engine.
      parkAfterSeconds: cloudEnv ? undefined : settings.engines.parkAfterSeconds,
      unattended: request.unattended === true,
    },
  };
}

function applicationOf({ needs }: Request): Contribution {
  return { runTopics: { "From the application that the user is in": needs?.context } };
}

function withoutTools(lacking: readonly string[], agent: Agent): string[] {
  if (lacking.length === 0) return [];
  return [`This run goes on without ${lacking.join(", ")}: its tools can only be some of agent "${agent.name}"'s.`];
}

function contributionsTo({ hooks }: Context, run: RunOutline, choice: ToolChoice): Promise<Contribution>[] {
  return hooks.map(async (each) => each.contribute?.(run, (tool) => choice.lists(tool)) ?? {});
}

function callerOf(thread: PlannedThread, runId: string, request: Request): ToolCaller | undefined {
  const { id: threadId, agent, user_id: userId, tenant = null } = thread;
  const metadata = { ...metadataIn(thread.metadata ?? null), ...request.metadata };
  return threadId === undefined ? undefined : { threadId, runId, agent, userId, tenant, metadata };
}

function ownToolsAt({ spec: { workspace }, own }: Place): HostedTool[] {
  return Object.values(ownTools).map(({ name, definition, call }) => ({
    definition: { name, ...definition },
    call: async (input) => textResult(await call(input, { workspace, own })),
  }));
}

/** A tenant's are read at each check, so that a change holds at once. A sole call asks no model. */
function budgetsOf(context: Context, { tenant }: PlannedThread, work: RunNeeds["work"]): Plan["limits"]["others"] {
  return tenant && work?.kind !== "call" ? [() => spentBudgetOf(context, tenant)] : [];
}

function limitsOf(agent: Agent, { tenant = null }: PlannedThread, request: Request): Omit<Plan["limits"], "others"> {
  const budgets = [request.maxBudgetUsd ?? [], agent.maxBudgetUsd ?? []].flat();
  const dailyUsd = request.needs?.work?.kind === "call" ? undefined : agent.dailyBudgetUsd;
  return {
    turns: request.maxTurns ?? agent.maxTurns,
    costUsd: budgets.length > 0 ? Math.min(...budgets) : undefined,
    daily:
      dailyUsd === undefined
        ? undefined
        : { agent: agent.name, tenant: agent.version ? tenant : undefined, costUsd: dailyUsd },
  };
}
