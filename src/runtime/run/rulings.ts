import type { GateRequest } from "../../engine/listener.js";
import { type PolicyContext, rememberScope, WORKSPACE_ASK } from "../../policy/index.js";
import { describeApprovers, excludesStarter, isApprover } from "../../protocol/approvers.js";
import { WRITE_TOOL } from "../../protocol/box-tools.js";
import { PLAN_TOOL, planIn } from "../../protocol/controls.js";
import type { ToolInput } from "../../protocol/events.js";
import type { Verdict } from "../../protocol/tiers.js";
import { rememberedBy, type Wait } from "../../store/waits.js";
import type { Plan } from "../plan/types.js";
import { notOffered } from "../plan/verdicts.js";
import { waitKindOf } from "../waits/kinds.js";
import type { PushGrants, ShownPushes } from "./box/pushes/grants.js";
import { answerTo, type Grounds } from "./call-recorder.js";
import type { Job } from "./job.js";
import { underPlanMode } from "./planning.js";
import { PLUGIN_HOOK, type PluginHooks } from "./plugin-hooks/plugin-hooks.js";
import type { Call } from "./recap.js";
import type { ShownFiles } from "./shown-files.js";
import { beyondParents } from "./subagents/lineage.js";
import { reservationOf, type Waits } from "./waits.js";

const NOT_AN_APPROVER = "not-an-approver";

/** The rules of those beside the policy who want a person to decide. Such an approval is never remembered. */
const ASKS_EACH_TIME = new Set([WORKSPACE_ASK, PLUGIN_HOOK]);

type Question = Pick<Verdict, "rule" | "reason">;

export interface Permit {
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

/** Finds out whether a call may run, and with what input: from plugins, the policy and, if need be, a person. */
export class Rulings {
  constructor(
    private readonly job: Job,
    private readonly plan: Plan,
    private readonly place: PolicyContext,
    private readonly parts: {
      hooks: PluginHooks;
      pushes: PushGrants;
      shown: ShownFiles;
      waits: Waits;
      beforeAsk(): Promise<void>;
    },
  ) {}

  foresee({ toolName }: Call, input: ToolInput, cwd: string, signal: AbortSignal): Promise<ShownPushes> {
    return this.parts.pushes.foresee(toolName, input, { ...this.place, cwd }, signal);
  }

  /** Plugins speak before the policy, which judges what they make of the call, and again if a person changes it. */
  async on(call: Call, request: GateRequest, earlier: Wait | undefined, signal: AbortSignal): Promise<Ruling> {
    const { hooks } = this.parts;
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

    const push = call.toolName === WRITE_TOOL && !call.wait ? this.parts.pushes.covering(input) : undefined;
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

    const pushes = call.wait ? {} : await this.foresee(call, input, cwd, signal);
    if (!call.wait) await this.parts.beforeAsk();
    const files = call.wait ? undefined : await this.parts.shown.fingerprints(call.toolName, input, cwd);
    const approval = await this.parts.waits.ask(call, { input, cwd, grounds, scope, pushes, files }, signal);
    const held = this.job.recap.openCalls.filter((each) => !each.started && each.parentToolId === call.parentToolId);
    await this.parts.shown.afterWait(approval, held);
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
