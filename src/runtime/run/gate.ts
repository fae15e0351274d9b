import type { GateAnswer, GateRequest } from "../../engine/listener.js";
import { type PolicyContext, rememberScope, WORKSPACE_ASK } from "../../policy/index.js";
import { describeApprovers, excludesStarter, isApprover } from "../../protocol/approvers.js";
import { BOX_TOOLS, WRITE_TOOL } from "../../protocol/box-tools.js";
import { PLAN_TOOL, planIn } from "../../protocol/controls.js";
import { messageOf } from "../../protocol/errors.js";
import type { ToolInput } from "../../protocol/events.js";
import type { Verdict } from "../../protocol/tiers.js";
import { rememberedBy, type Wait } from "../../store/waits.js";
import { shellWord } from "../../util/text.js";
import type { Plan } from "../plan/types.js";
import { notOffered } from "../plan/verdicts.js";
import { inputThatEchoes } from "../tools/client-tools.js";
import { waitKindOf } from "../waits/kinds.js";
import {
  type Grant,
  noteOnCredential,
  type PushBox,
  PushGrants,
  type ShownPushes,
  withWayToRemote,
} from "./box/pushes/grants.js";
import { answerTo, type Grounds } from "./call-recorder.js";
import type { Job } from "./job.js";
import { underPlanMode } from "./planning.js";
import { PLUGIN_HOOK, type PluginHooks } from "./plugin-hooks/plugin-hooks.js";
import { type Call, isDelegation, isHandedOver } from "./recap.js";
import { ShownFiles } from "./shown-files.js";
import { beyondParents } from "./subagents/lineage.js";
import { reservationOf, Waits } from "./waits.js";

const FILE_CHANGED = "file-changed";
const NOT_AN_APPROVER = "not-an-approver";

/** The rules of those beside the policy who want a person to decide. Such an approval is never remembered. */
const ASKS_EACH_TIME = new Set([WORKSPACE_ASK, PLUGIN_HOOK]);

type Question = Pick<Verdict, "rule" | "reason">;

interface Permit {
  input: ToolInput;
  edited?: boolean;
  /** What the approver wrote with their yes. */
  remark?: string;
  /** What plugins have to tell the model. */
  ofHooks?: string;
  /** The approval of this very input, if a person gave one. */
  approval?: Wait;
  /** What it waited for, even if a person then changed its input. */
  wait?: Wait;
}

type Ruling = { grounds: Grounds & Verdict } & (Permit | { refusal: string });

function refusalOf({ status, answer, shown }: Wait): string {
  if (status === "expired")
    return "Nobody answered the request for approval in time, so it expired and the call did not run.";
  if (status === "cancelled") return "The request for approval was withdrawn, so the call did not run.";
  const denied =
    shown.toolName === PLAN_TOOL
      ? "Plan mode goes on, as a person did not accept this plan"
      : "A person denied this call";
  return `${denied}${answer.reason ? `: ${answer.reason}` : "."}`;
}

function noteOn({ edited, input, remark, ofHooks }: Permit, more?: string): string | undefined {
  const notes = [
    edited && `A person changed this call's input before approving it, to: ${JSON.stringify(input)}`,
    remark && `The person who approved this call added: ${remark}`,
    ofHooks,
    more,
  ];
  return notes.filter(Boolean).join("\n") || undefined;
}

/** Decides one run's tool calls. A call starts only after its start is committed, and any fault refuses it. */
export class Gate {
  readonly waits: Waits;
  /** For each call that is running: the input that the engine was told to use, and the shell's folder. */
  readonly #granted = new WeakMap<Call, { input: ToolInput; cwd: string }>();
  readonly #pushes: PushGrants;
  readonly #shown: ShownFiles;

  constructor(
    private readonly job: Job,
    private readonly plan: Plan,
    private readonly place: PolicyContext,
    private readonly run: {
      over: AbortSignal;
      hooks: PluginHooks;
      beforeAsk(): Promise<void>;
      beforeStart(call: Call, input: ToolInput, cwd: string): Promise<void>;
      engineAnswers(): Promise<boolean>;
      /** Undefined where commands have no box. */
      box?(): Promise<PushBox | undefined>;
    },
  ) {
    this.#pushes = new PushGrants(async () => run.box?.(), run.over);
    this.#shown = new ShownFiles(plan, job.folder);
    this.waits = new Waits(job, plan);
  }

  async decide(call: Call, request: GateRequest): Promise<GateAnswer> {
    if (call.outcome && isHandedOver(call)) return { allowed: true, input: inputThatEchoes(call.outcome) };
    if (isDelegation(call) && !call.outcome && !this.#granted.has(call)) {
      // Its subagent goes on from an earlier engine. Each of its calls is judged anew.
      await this.job.calls.resumed(call);
      this.#granted.set(call, { input: forEngine(call, call.input, undefined), cwd: request.cwd });
    }
    const granted = this.#granted.get(call);
    const isReopened = this.isReopenedBy(call, request);
    if (granted && !call.outcome && !isReopened) {
      await this.job.journal.flushAndHold();
      return { allowed: true, input: granted.input };
    }
    if (!isReopened && (call.started || call.outcome))
      return { allowed: false, reason: "This call has already been decided." };
    const signal = AbortSignal.any([request.signal, this.run.over]);
    try {
      if (!granted) return await this.#carryOut(call, { ...request, workspaceAsks: undefined }, signal);
      this.#granted.delete(call);
      this.#pushes.ended(call);
      return await this.#carryOut(call, { ...request, input: call.input, cwd: granted.cwd }, signal);
    } catch (error) {
      const stopped = BOX_TOOLS.has(call.toolName)
        ? "The command that asked is no longer waiting."
        : "The run stopped before this call could start.";
      const reason = signal.aborted ? stopped : `The call was refused: ${messageOf(error)}`;
      // After a pause or a crash the call stays open, to be served again. A dying engine also withdraws its request.
      const engineDied = request.signal.aborted && !(await this.run.engineAnswers());
      if (!engineDied && !this.run.over.aborted) await this.job.calls.abandon(call, reason);
      return { allowed: false, reason };
    }
  }

  /** A workspace's own rules and hooks speak after the gate. A call that they ask about needs a person, if it has had none. */
  isReopenedBy(call: Call, { workspaceAsks }: GateRequest): boolean {
    return workspaceAsks !== undefined && this.#granted.has(call) && !call.outcome && !call.wait;
  }

  /** Called when a call has its result. */
  ended(call: Call): void {
    this.#pushes.ended(call);
  }

  async #carryOut(call: Call, request: GateRequest, signal: AbortSignal): Promise<GateAnswer> {
    const { calls, journal } = this.job;
    if (isHandedOver(call)) return { allowed: true, input: await this.#resultOf(call, signal) };
    const earlier = await calls.waitOf(call);
    const cwd = earlier?.cwd ?? request.cwd;
    const ruling = await this.#ruleWithHooks(call, request, earlier, signal);
    if ("refusal" in ruling) {
      await calls.withdrawWait(call);
      signal.throwIfAborted();
      calls.refused(call, ruling.refusal, ruling.grounds);
      return { allowed: false, reason: ruling.refusal };
    }
    const grant = await this.#grantFor(call, ruling, cwd, signal);
    await this.run.beforeStart(call, ruling.input, cwd);
    const outdated = await this.#shown.refusalOf(call, ruling.input, cwd, ruling.wait);
    signal.throwIfAborted();
    if (outdated) calls.refused(call, outdated, { ...ruling.grounds, rule: FILE_CHANGED });
    if (call.outcome) return { allowed: false, reason: call.outcome.output };
    calls.started(call, ruling.input, ruling.grounds);
    if (this.plan.specOf(call.toolName)?.runsIn === "client") {
      await this.waits.handOver(call, cwd, ruling.grounds);
      return { allowed: true, input: await this.#resultOf(call, signal), noteForModel: noteOn(ruling) };
    }
    const plan = planIn({ toolName: call.toolName, input: ruling.input });
    if (plan) journal.emit({ type: "plan.accepted", payload: { toolId: call.toolId, plan, edited: !!ruling.edited } });
    await journal.flushAndHold();
    if (call.toolName === "Bash") await this.#pushes.begin(call, grant);
    const input = forEngine(call, withWayToRemote(ruling.input, grant), cwd === request.cwd ? undefined : cwd);
    this.#granted.set(call, { input, cwd });
    // An accepted plan is in the call's result already.
    const told = plan ? { ...ruling, edited: false } : ruling;
    return { allowed: true, input, noteForModel: noteOn(told, noteOnCredential(grant)) };
  }

  /** Waits for the client's result, and gives it as the engine is to have it. */
  async #resultOf(call: Call, signal: AbortSignal): Promise<ToolInput> {
    await this.waits.answerTo(call, signal);
    if (!call.outcome) throw new Error("its result was not recorded.");
    return inputThatEchoes(call.outcome);
  }

  /** A person's approval covers the pushes that it showed, whatever has become of the repository since. */
  async #grantFor(call: Call, permit: Permit & { grounds: Grounds }, cwd: string, signal: AbortSignal): Promise<Grant> {
    const { approval, grounds } = permit;
    const { pushes, gitCredentialFor } = approval?.shown ?? (await this.#foresee(call, permit.input, cwd, signal));
    const lent = approval?.answer.useGitCredential === true;
    return { pushes, gitCredentialFor, approver: grounds.approver, wait: permit.wait, lent };
  }

  #foresee({ toolName }: Call, input: ToolInput, cwd: string, signal: AbortSignal): Promise<ShownPushes> {
    return this.#pushes.foresee(toolName, input, { ...this.place, cwd }, signal);
  }

  /** Plugins speak before the policy, which judges what they make of the call, and again if a person changes it. */
  async #ruleWithHooks(
    call: Call,
    request: GateRequest,
    earlier: Wait | undefined,
    signal: AbortSignal,
  ): Promise<Ruling> {
    const { hooks } = this.run;
    const cwd = earlier?.cwd ?? request.cwd;
    const refused = (reason: string, grounds: Grounds): Ruling => ({
      grounds: { ...grounds, tier: "forbidden", rule: PLUGIN_HOOK, reason },
      refusal: reason,
    });
    const lacking = beyondParents(call, this.job.recap, this.plan);
    if (lacking) return { grounds: notOffered(lacking), refusal: lacking };
    const said = earlier || request.workspaceAsks ? {} : await hooks.beforeCall(call, request.input, cwd, signal);
    if (said.objection) return refused(said.objection, {});
    const asks = [
      earlier?.shown,
      request.workspaceAsks && { rule: WORKSPACE_ASK, reason: request.workspaceAsks },
      said.question && { rule: PLUGIN_HOOK, reason: said.question },
    ].find((each): each is Question => !!each && ASKS_EACH_TIME.has(each.rule));
    const ruling = await this.#rule(call, earlier?.shown.input ?? said.input ?? request.input, cwd, asks, signal);
    if ("refusal" in ruling) return ruling;
    const { objection } = ruling.edited ? await hooks.beforeCall(call, ruling.input, cwd, signal) : said;
    return objection ? refused(objection, ruling.grounds) : { ...ruling, ofHooks: said.forModel };
  }

  async #rule(
    call: Call,
    input: ToolInput,
    cwd: string,
    asks: Question | undefined,
    signal: AbortSignal,
  ): Promise<Ruling> {
    const { context, thread } = this.job;
    const judged = await this.#judge(call, input, cwd);
    if (judged.tier === "forbidden") return { grounds: judged, refusal: judged.reason };
    const plan = call.wait ? undefined : planIn({ toolName: call.toolName, input });
    if (plan) this.job.journal.emit({ type: "plan.proposed", payload: { toolId: call.toolId, plan } });
    const grounds =
      asks === undefined ? judged : { ...judged, tier: "confirm" as const, rule: asks.rule, reason: asks.reason };
    if (grounds.tier !== "confirm" && !call.wait) return { grounds, input };

    const push = call.toolName === WRITE_TOOL && !call.wait ? this.#pushes.covering(input) : undefined;
    const isCovered = push?.approver && !(await this.#whyNotEnough(push.wait, grounds));
    if (isCovered) return { grounds: { ...grounds, decision: "remembered", approver: push.approver }, input };
    // A rule that lets a push run outweighs the preset, but not a rule about the wire itself.
    if (push && grounds.rule === "credentialed-write" && !grounds.approvers) {
      return {
        grounds: { ...grounds, tier: "autonomous", reason: "It is part of a push that the policy let run." },
        input,
      };
    }

    const scope =
      ASKS_EACH_TIME.has(grounds.rule) || grounds.approvers
        ? undefined
        : rememberScope({ tool: call.toolName, input }, { ...this.place, cwd });
    const rememberer = scope && !call.wait ? await rememberedBy(context.store.db, thread.id, scope.key) : undefined;
    if (rememberer) return { grounds: { ...grounds, decision: "remembered", approver: rememberer }, input };
    if (this.plan.waits.unattended) {
      const refusal = `This call needs a person's approval, and there is nobody to ask. ${grounds.reason}`;
      return { grounds: { ...grounds, decision: "unattended" }, refusal };
    }

    const pushes = call.wait ? {} : await this.#foresee(call, input, cwd, signal);
    if (!call.wait) await this.run.beforeAsk();
    const files = call.wait ? undefined : await this.#shown.fingerprints(call.toolName, input, cwd);
    const approval = await this.waits.ask(call, { input, cwd, grounds, scope, pushes, files }, signal);
    const held = this.job.recap.openCalls.filter((each) => !each.started && each.parentToolId === call.parentToolId);
    await this.#shown.afterWait(approval, held);
    const answered = answerTo(call);
    if (approval.status !== "approved") return { grounds: { ...grounds, ...answered }, refusal: refusalOf(approval) };
    const edited = approval.answer.input !== undefined;
    // Also unedited: a link on its path may lead elsewhere by now.
    const approved = waitKindOf(call.toolName).inputAfter(approval);
    const again = await this.#judge(call, approved, cwd);
    const refusal = await this.#whyNotEnough(approval, again);
    if (refusal) return { grounds: { ...again, ...answered, rule: NOT_AN_APPROVER }, refusal };
    const final = { ...(edited || again.tier === "forbidden" ? again : grounds), ...answered };
    return final.tier === "forbidden"
      ? { grounds: final, refusal: final.reason }
      : {
          grounds: final,
          input: approved,
          edited,
          remark: approval.answer.reason,
          approval: edited ? undefined : approval,
          wait: approval,
        };
  }

  /** Why that approval does not do for a verdict which it was not asked under: the policy or a link has changed since. */
  async #whyNotEnough(approval: Wait | undefined, verdict: Verdict): Promise<string | undefined> {
    if (!verdict.approvers) return undefined;
    const { answerer, input } = approval?.answer ?? {};
    // Whoever steered only after the question was put had no hand in it.
    const reserved = approval?.shown.excluded
      ? { approvers: verdict.approvers, excluded: approval.shown.excluded }
      : await reservationOf(this.job, verdict);
    const isOwnWork = input !== undefined && excludesStarter(verdict.approvers);
    if (answerer && isApprover(reserved, answerer) && !isOwnWork) return undefined;
    return `The call did not run, as its approval is not from the right person. ${describeApprovers(reserved)} Ask again.`;
  }

  async #judge(call: Call, input: ToolInput, cwd: string): Promise<Grounds & Verdict> {
    const [asked, place] = [
      { tool: call.toolName, input },
      { ...this.place, cwd },
    ];
    const verdict = underPlanMode(this.job, call, asked, place, await this.plan.judge(asked, place));
    const isAtTop = (this.place.own?.aliasAt?.(cwd) ?? cwd) === this.job.folder;
    return { ...verdict, input, sandbox: this.place.sandbox, cwd: isAtTop ? undefined : cwd };
  }
}

/** `approvedIn` is the folder where a command was approved, when a new engine's shell is somewhere else. */
function forEngine({ toolName, parentToolId }: Call, input: ToolInput, approvedIn: string | undefined): ToolInput {
  // Left to itself, the engine would put every subagent in the background.
  if (toolName === "Agent") return { ...input, run_in_background: input.run_in_background === true && !parentToolId };
  if (toolName !== "Bash" || approvedIn === undefined) return input;
  return { ...input, command: `cd ${shellWord(approvedIn)} || exit\n${String(input.command)}` };
}
