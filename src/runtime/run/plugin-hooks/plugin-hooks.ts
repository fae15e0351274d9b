import { exportsOf } from "../../../box/command-env.js";
import { type FilterOrder, type FilterResult, filterInBox } from "../../../box/filter.js";
import type { Engine } from "../../../engine/engine.js";
import { judgeByWorkspace } from "../../../policy/index.js";
import { compileWorkspaceRule } from "../../../policy/rules/workspace-rules.js";
import { BOX_TOOLS } from "../../../protocol/box-tools.js";
import { messageOf } from "../../../protocol/errors.js";
import type { ToolInput } from "../../../protocol/events.js";
import { MAX_MATCH_MS, withinTime } from "../../../util/deadline.js";
import { hostPath, pathOutside } from "../../../util/paths.js";
import type { HookEvent } from "../../../workspaces/setup/plugins/hooks.js";
import type { Plan } from "../../plan/types.js";
import type { BoxTraffic } from "../box/traffic.js";
import type { Job } from "../job.js";
import { isPlanning } from "../planning.js";
import type { Call } from "../recap.js";
import { answerOf, type HookAnswer, together } from "./answer.js";
import { filterOnHost } from "./unboxed.js";

type PluginHook = Plan["pluginHooks"][number];

/** The rule of every verdict that a hook has tightened. */
export const PLUGIN_HOOK = "plugin-hook";

/** What a hook reads on its standard input, in Claude Code's words. */
export interface HookOccasion {
  hook_event_name: HookEvent;
  cwd?: string;
  tool_name?: string;
  tool_input?: unknown;
  agent_type?: string;
  source?: string;
  trigger?: string;
  [more: string]: unknown;
}

/** Runs the hooks of a run's plugins. Longrein does so itself, so that none speaks to the engine past the gate. */
export class PluginHooks {
  /** A hook that fails does so at each call, and a person need hear of it only once. */
  readonly #told = new Set<string>();

  constructor(
    private readonly job: Job,
    private readonly plan: Plan,
    private readonly engine: Engine,
    private readonly boxed: BoxTraffic | undefined,
    private readonly over: AbortSignal,
  ) {}

  /** Runs those that fit, all at once. It does not reject. */
  async at(occasion: HookOccasion, signal = this.over): Promise<HookAnswer> {
    const fitting = this.plan.pluginHooks.filter((hook) => this.#fits(hook, occasion));
    for (const hook of fitting.filter(({ isAsync }) => isAsync)) void this.#run(hook, occasion, this.over);
    const answers = await Promise.all(
      fitting.flatMap((hook) => (hook.isAsync ? [] : this.#run(hook, occasion, signal))),
    );
    for (const { forPerson } of this.over.aborted ? [] : answers) {
      if (forPerson && !this.#told.has(forPerson)) this.job.journal.notice(forPerson);
      if (forPerson) this.#told.add(forPerson);
    }
    return together(answers);
  }

  /** A halt is a refusal here. What the sandbox asks is no call of the model's. */
  async beforeCall(
    { toolId, toolName }: Call,
    input: ToolInput,
    cwd: string,
    signal: AbortSignal,
  ): Promise<HookAnswer> {
    if (BOX_TOOLS.has(toolName)) return {};
    const call = { tool_name: toolName, tool_input: input, tool_use_id: toolId };
    const answer = await this.at({ hook_event_name: "PreToolUse", cwd, ...call }, signal);
    return { ...answer, objection: answer.objection ?? answer.halt };
  }

  /** What the model should know as a conversation begins, or begins again from a summary. */
  async notesAtStart(source: "startup" | "compact"): Promise<string[]> {
    const { forModel } = await this.at({ hook_event_name: "SessionStart", source });
    return forModel ? [forModel] : [];
  }

  #fits({ event, matcher, condition }: PluginHook, occasion: HookOccasion): boolean {
    const { hook_event_name, tool_name: tool, tool_input: input, agent_type, source, trigger } = occasion;
    if (event !== hook_event_name) return false;
    // These guard nothing, and are where plugins format and commit.
    if ((event === "Stop" || event === "SubagentStop") && isPlanning(this.job)) return false;
    const subject =
      event === "UserPromptSubmit" || event === "Stop" ? undefined : (tool ?? trigger ?? source ?? agent_type);
    // Plugins still call the tool by its former name.
    const names = subject === "Agent" ? [subject, "Task"] : [subject];
    const matches = (): boolean => names.some((name) => name === undefined || matcher?.test(name));
    // One that cannot be matched in time may be a guard.
    if (matcher && !withinTime(MAX_MATCH_MS, matches, () => true)) return false;
    if (condition === undefined || tool === undefined) return condition === undefined;
    try {
      const workspaceRules = { tighten: [compileWorkspaceRule("ask", condition, "")], loosen: [], files: [] };
      return judgeByWorkspace({ tool, input }, { ...this.plan.place, cwd: occasion.cwd, workspaceRules }) !== undefined;
    } catch {
      // It may be a guard.
      return true;
    }
  }

  async #run(hook: PluginHook, occasion: HookOccasion, wanted: AbortSignal): Promise<HookAnswer> {
    const { plugin, folder, event, command, timeoutSeconds } = hook;
    const { workspace } = this.plan.spec;
    const late = AbortSignal.timeout(Math.ceil(timeoutSeconds * 1000));
    const script = [
      exportsOf({ CLAUDE_PLUGIN_ROOT: folder, CLAUDE_PROJECT_DIR: workspace }),
      `export CLAUDE_PLUGIN_DATA="$HOME/.plugin-data/${plugin}"; mkdir -p "$CLAUDE_PLUGIN_DATA"`,
      command,
    ].join("\n");
    const mode = isPlanning(this.job) && { permission_mode: "plan" };
    const input = JSON.stringify({ session_id: this.engine.sessionId, cwd: workspace, ...occasion, ...mode });
    try {
      const result = await this.#filter({ script, input, cwd: workspace, signal: AbortSignal.any([wanted, late]) });
      late.throwIfAborted();
      return answerOf(plugin, event, result);
    } catch (error) {
      const how = late.aborted ? `took over ${timeoutSeconds} s` : `could not be run (${messageOf(error)})`;
      const fault = `A ${event} hook of the plugin ${plugin} ${how}.`;
      return event === "PreToolUse" ? { objection: fault } : { forPerson: fault };
    }
  }

  async #filter(order: FilterOrder): Promise<FilterResult> {
    const { job, plan, engine, boxed } = this;
    if (boxed) return filterInBox(await boxed.box(), order, job.run.id);
    const path = pathOutside(plan.spec.workspace, job.context.settings.env.PATH ?? hostPath());
    return filterOnHost(order, { PATH: path, HOME: engine.scratch.home, ...plan.spec.commandEnv });
  }
}
