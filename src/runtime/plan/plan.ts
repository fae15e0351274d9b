import { type HostedTool, textResult } from "../../engine/hosted-tools.js";
import { engineEventsOf } from "../../engine/plugin-events.js";
import { metadataIn } from "../../store/metadata.js";
import type { StoredRequest } from "../../store/records.js";
import type { RunRow } from "../../store/runs.js";
import type { Plugin } from "../../workspaces/setup/plugins/plugin.js";
import type { Context } from "../context.js";
import { copyAt } from "../copies/host.js";
import { openPlugins, pluginsOf } from "../plugins/plugins.js";
import type { Agent } from "../settings/types.js";
import { withinTenancy, withOwnModelsOnly } from "../tenants/confine.js";
import { contextOf } from "../tenants/root.js";
import { standInsFor } from "../tools/client-tools.js";
import * as ownTools from "../tools/list.js";
import { proposePlan } from "../tools/propose-plan.js";
import { serversOf } from "../tools/servers.js";
import { idleOutputTool, outputContract } from "../tools/structured-output.js";
import type { ToolCaller } from "../tools/tool-context.js";
import { credentialsOf, type ThreadCredential, withCredentials } from "../vaults/credentials.js";
import { agentOf } from "./agents.js";
import { boundsOf } from "./bounds.js";
import { joinAll, mergeTopics, noticesOf } from "./contributions.js";
import { checkedFolderOf } from "./folder.js";
import { policyContextOf } from "./judge.js";
import { needsFilesAtOnce } from "./own-copy.js";
import { type Place, placeOf } from "./place.js";
import { contributionOf, hooksOf, withPluginServers } from "./plugins.js";
import { systemPromptOf } from "./prompt.js";
import { setupOf, withoutWorktrees } from "./setup.js";
import { TODOS } from "./todos.js";
import { ToolChoice } from "./tool-choice.js";
import type { Plan, PlannedThread } from "./types.js";
import { verdictsOf } from "./verdicts.js";

/** A spare is planned with no prompt. */
type Request = Omit<StoredRequest, "prompt"> & { prompt?: string };

/** The thread's agent as this run has it: with its plugins and credentials, and within its tenant's bounds. */
async function outfitOf(
  context: Context,
  thread: PlannedThread,
  isSoleCall: boolean,
): Promise<{ agent: Agent; plugins: Plugin[]; credentials: ThreadCredential[]; notices: string[] }> {
  const { settings } = context;
  const credentials = await credentialsOf(context, thread);
  const named = agentOf(settings, thread);
  const plugins = isSoleCall ? [] : await openPlugins(settings, pluginsOf(settings, named));
  const { agent, notices } = withinTenancy(context, withPluginServers(settings, named, plugins, thread));
  const environment = withCredentials(context, agent.environment, credentials, thread);
  return { agent: { ...agent, environment }, plugins, credentials, notices };
}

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
  const { work, model } = request.needs ?? {};
  // Longrein makes it itself, and asks no model.
  const isSoleCall = work?.kind === "call";
  const isFirst = stored?.position === 1;
  const cloudEnv = isSoleCall ? undefined : settings.model.cloudEnv;

  // 1. Who works, and in which folder.
  const { agent, plugins, credentials, notices } = await outfitOf(context, thread, isSoleCall);
  const pluginHooks = hooksOf(plugins);
  const workspace = checkedFolderOf(settings, thread);
  const copy = copyAt(settings, workspace);
  const whole = async (): Promise<void> => copy && context.copies.whenReady(copy, thread.branch ?? undefined);
  if (copy && (pluginHooks.length > 0 || needsFilesAtOnce(settings, agent, copy))) await whole();

  // 2. What its servers, its plugins and the extensions bring. The box must show their folders.
  const run = { threadId: thread.id, agent, workspace, userId: thread.user_id, tenant: thread.tenant ?? null, request };
  const choice = new ToolChoice(settings.tools, agent, request, Boolean(thread.tenant));
  const caller = stored && choice.needsServers ? callerOf(thread, stored.id, request) : undefined;
  const brought = await Promise.all([
    serversOf(context, agent, caller, credentials),
    contributionOf(plugins, isFirst),
    ...context.hooks.map(async (each) => each.contribute?.(run, (tool) => choice.lists(tool)) ?? {}),
  ]);
  const place = placeOf(context, run, {
    threadId: thread.id,
    isFirst,
    hasBash: choice.lists("Bash"),
    hasHooks: pluginHooks.length > 0,
    readableFolders: joinAll(brought).readableFolders,
  });
  const { trusted } = place.spec;

  // 3. What the workspace's set-up and the request add. The prompt of a reaction or a sole call is Longrein's own.
  const setup = setupOf(settings, agent, place.spec, plugins, work ? undefined : request.prompt);
  const output = request.outputSchema && (await outputContract(request.outputSchema));
  const all = joinAll([
    { tools: ownToolsAt(place) },
    TODOS,
    ...brought,
    noticesOf([...notices, ...place.notices, ...withoutTools(choice.lacking(trusted), agent)]),
    { firstCalls: setup.firstCalls, opening: { notes: setup.notes } },
    withoutWorktrees(setup.subagentFor),
    thread.tenant ? withOwnModelsOnly(agent, setup.subagentFor) : {},
    {
      tools: await standInsFor(choice.ofClient),
      opening: { notes: output ? [output.instruction] : [] },
      runTopics: { "From the application that the user is in": request.needs?.context },
    },
  ]);

  // 4. What the model is told, and how its calls are judged.
  const systemPrompt = systemPromptOf(settings, agent, thread, place, setup.instructions, all);
  const policyContext = policyContextOf({ settings, sandbox: { on: context.sandbox.on } }, agent, workspace, trusted);
  const verdicts = verdictsOf(settings, agent, request, choice, all.refusalOf, {
    ...policyContext,
    readableFolders: [...all.readableFolders, ...(policyContext.readableFolders ?? [])],
    own: place.own,
    clientTools: choice.ofClient.map(({ name }) => name),
  });

  return {
    ...verdicts,
    ...boundsOf(context, agent, thread, request, { budgets: all.budgets, hasRelay: !cloudEnv }),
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
      mcpServers: choice.needsServers ? all.servers : {},
      cloudEnv,
      fallbackModel: cloudEnv && agent.fallbackModel,
      promptCache: agent.promptCache,
      mcpTimeoutSeconds: agent.mcpTimeoutSeconds,
    },
    tools: [
      ...all.tools.filter(({ definition }) => choice.lists(definition.name)),
      proposePlan,
      output?.tool ?? idleOutputTool,
    ],
    topics: mergeTopics(systemPrompt.topics, choice.topicsFor(trusted), all.runTopics),
    opening: all.opening,
    preparations: all.preparations,
    logsResponses: all.logsResponses,
    firstCalls: cloudEnv ? [] : all.firstCalls,
    callsAfter: all.callsAfter,
    notesAfterSummary: all.notesAfterSummary,
    eventsAfter: all.eventsAfter,
    pluginHooks,
    subagentFor: setup.subagentFor,
    instructionsFor: setup.instructionsFor,
    // A flow reserves the engines of its own calls, and no other thread will work in this one's copy or own folder.
    deservesSpare: !isSoleCall && !thread.cwd,
    output,
  };
}

function withoutTools(lacking: readonly string[], agent: Agent): string[] {
  if (lacking.length === 0) return [];
  return [`This run goes on without ${lacking.join(", ")}: its tools can only be some of agent "${agent.name}"'s.`];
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
