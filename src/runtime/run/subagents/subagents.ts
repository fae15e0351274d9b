import type { RelayPass } from "../../../engine/relay.js";
import type { SDKMessage } from "../../../sdk/index.js";
import type { Plan } from "../../plan/types.js";
import { type Call, isDelegation, type Recap } from "../recap.js";
import { inheritedBy } from "./lineage.js";
import { owedCalls, stepsOf, turnsTaken } from "./work.js";

/**
 * The subagents of one engine. In the log, the call that starts one is open for as long as it works, in the background
 * too, and its result is the subagent's report.
 */
export class Subagents {
  /** From the start of one in the background until the engine has nothing left to tell their parent. */
  keepRunOpen = false;
  /** The main agent has ended its turn, and only a report or a message will begin another. */
  isParentIdle = false;
  /** By the engine's id for each. */
  readonly #working = new Map<string, { toolId: string; turns: number; stopReason?: string }>();
  /** The engine's ids for the commands that they have running. */
  readonly #commands = new Set<string>();
  readonly #inBackground = new Set<string>();

  constructor(
    private readonly recap: Recap,
    private readonly plan: Plan,
    private readonly pass: RelayPass,
    private readonly onReport: (toolId: string, report: string, isError: boolean) => void,
  ) {}

  /** The id of the call that started it. */
  callOf(agentId: string | undefined): string | undefined {
    return this.#working.get(agentId ?? "")?.toolId;
  }

  /** If so, the engine's answer to the call says only that it has begun. */
  isInBackground(toolId: string): boolean {
    return this.#inBackground.has(toolId);
  }

  /** Whether no agent of the run could take another step without an answer from outside. */
  get areAllHeld(): boolean {
    const { openCalls } = this.recap;
    const holdsUp = (call: Call): boolean =>
      call.wait?.open === true || (isDelegation(call) && !this.isInBackground(call.toolId));
    const isHeld = (agent: string | undefined): boolean =>
      openCalls.some((call) => call.parentToolId === agent && holdsUp(call));
    const delegations = openCalls.filter(isDelegation);
    if (delegations.length === 0) return true;
    return delegations.every(({ toolId }) => isHeld(toolId)) && (this.isParentIdle || isHeld(undefined));
  }

  /** The engine would set one that has ended to work again when its command ends, and by then there may be no run. */
  get mayWakeAgain(): boolean {
    return this.#commands.size > 0;
  }

  observe(message: SDKMessage): void {
    if (message.type === "result") this.isParentIdle = this.#inBackground.size > 0;
    if (message.type !== "system") return;
    if (message.subtype === "init") this.isParentIdle = false;
    else if (message.subtype === "task_started" && message.task_type === "local_agent" && message.tool_use_id) {
      this.#started(message.task_id, message.tool_use_id);
      if (message.is_backgrounded) this.#wentToBackground(message.task_id);
    } else if (message.subtype === "task_started") {
      if (this.recap.calls.get(message.tool_use_id ?? "")?.parentToolId) this.#commands.add(message.task_id);
    } else if (message.subtype === "task_updated" && message.patch.is_backgrounded) {
      this.#wentToBackground(message.task_id);
    } else if (message.subtype === "task_notification") {
      this.#commands.delete(message.task_id);
      const { toolId = "", stopReason } = this.#working.get(message.task_id) ?? {};
      const isError = message.status !== "completed" || stopReason !== undefined;
      if (this.#inBackground.delete(toolId)) this.onReport(toolId, stopReason ?? message.summary, isError);
    } else if (message.subtype === "session_state_changed" && message.state === "idle") {
      this.keepRunOpen = this.#inBackground.size > 0;
    }
  }

  /** Called when a response of a subagent's has had its results. Gives the reason to stop it, if it has no turn left. */
  countTurn(agentId: string): string | undefined {
    const subagent = this.#working.get(agentId) ?? { toolId: "", turns: 0 };
    this.#working.set(agentId, subagent);
    const own = this.plan.subagentFor(this.recap.calls.get(subagent.toolId)?.input ?? {})?.maxTurns;
    const max = Math.min(this.plan.limits.turns, own ?? Number.POSITIVE_INFINITY);
    if (++subagent.turns >= max) subagent.stopReason = `The subagent has used its ${max} turns.`;
    return subagent.stopReason;
  }

  /** One that an earlier engine had begun goes on from where the log says that it was. */
  #started(agentId: string, toolId: string): void {
    const { recap, pass } = this;
    const call = recap.calls.get(toolId);
    if (!call || this.#working.has(agentId)) return;
    this.#working.set(agentId, { toolId, turns: turnsTaken(recap, call) });
    const steps = stepsOf(recap, call);
    if (steps.length > 0) pass.edits.ofSubagent(agentId).earlierSteps = steps;
    const hasTool = inheritedBy(call, recap, this.plan);
    if (hasTool) pass.edits.ofSubagent(agentId).hasTool = hasTool;
    const owed = owedCalls(recap, call, this.plan.spec.workspace);
    if (owed) pass.stagedForSubagents.set(agentId, owed);
  }

  #wentToBackground(agentId: string): void {
    const toolId = this.callOf(agentId);
    if (!toolId) return;
    this.#inBackground.add(toolId);
    this.keepRunOpen = true;
  }
}
