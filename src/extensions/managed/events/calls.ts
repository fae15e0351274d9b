import type {
  BetaManagedAgentsAgentEvaluatedPermission,
  BetaManagedAgentsAgentToolEvaluation,
  BetaManagedAgentsTextBlock,
} from "@anthropic-ai/sdk/resources/beta/sessions/events";
import { BOX_TOOLS } from "../../../protocol/box-tools.js";
import type { RunEvent, ToolInput } from "../../../protocol/events.js";
import { type NamedTool, type ToolSetup, toolNamed } from "../toolsets.js";
import { isAwaited, type OpenCall } from "./progress.js";
import type { Timeline } from "./timeline.js";
import { toolsetInput } from "./tools.js";

/** The engine puts these to the gate side by side, as it does custom tools. */
const CONCURRENT_TOOLS = new Set(["Read", "Glob", "Grep", "WebFetch", "WebSearch"]);
/** How long an idle event waits for the verdict on such a neighbour, so that one names them all. */
const NEIGHBOUR_MS = 2000;

type Permission = BetaManagedAgentsAgentEvaluatedPermission;

export function confirmationIdOf(callEventId: string): string {
  return `${callEventId}_confirmation`;
}

export function resultIdOf(callEventId: string): string {
  return `${callEventId}_result`;
}

export function textBlocks(text: string): BetaManagedAgentsTextBlock[] {
  return text === "" ? [] : [{ type: "text", text }];
}

/** Where Longrein's policy was stricter than the tool's own setting, the server is what judged. */
function evaluationOf(
  { policy }: NamedTool,
  verdict: Permission,
  rule = "policy",
): BetaManagedAgentsAgentToolEvaluation {
  if (policy === "always_allow" && verdict === "allow") return { type: policy };
  if (policy === "always_ask" && verdict === "ask") return { type: policy };
  return {
    type: "auto",
    evaluated_permission: verdict === "allow" ? { type: verdict } : { type: verdict, reason_code: rule },
  };
}

/** Follows a session's tool calls, from the model's request through their verdicts and answers to their results. */
export class Calls {
  constructor(
    private readonly timeline: Timeline,
    private readonly agent: ToolSetup,
  ) {}

  get #open(): OpenCall[] {
    return this.timeline.progress.calls;
  }

  /** Whether a call waits, and no idle event says so yet. */
  get owesIdle(): boolean {
    return this.#open.some(isAwaited) && !this.timeline.progress.stopReason;
  }

  read(event: RunEvent): void {
    const { type, payload } = event;
    if (type === "ui.tool.call") {
      const { toolId, toolName, input } = payload;
      const isInner = event.parentToolId !== undefined || BOX_TOOLS.has(toolName);
      const eventId = this.timeline.nextId();
      this.#open.push({ toolId, toolName, eventId, unshownInput: input, isInner, state: "undecided" });
      return;
    }
    if (type === "approval.resolved") {
      const call = this.#open.find(({ approvalId }) => approvalId === payload.approvalId);
      if (call?.state !== "awaits_confirmation") return;
      if (payload.decision !== "approve" && payload.decision !== "deny") call.state = "confirmed";
      else this.confirm(call, payload.decision === "approve" ? "allow" : "deny", payload.remark);
      return;
    }
    const call = "toolId" in payload ? this.#open.find(({ toolId }) => toolId === payload.toolId) : undefined;
    if (!call) return;
    switch (type) {
      case "ui.tool.call.start":
        call.state = "running";
        // A custom tool is shown once its result can be taken.
        if (!call.isInner && this.#toolOf(call).kind !== "custom") this.#show(call, "allow", payload.input);
        return;
      case "approval.requested":
        Object.assign(call, { state: "awaits_confirmation", approvalId: payload.approvalId });
        return this.#ask(call, "ask", payload.input, payload.rule);
      case "tool.requested":
        call.state = "awaits_result";
        return this.#ask(call, "allow", payload.input);
      case "ui.tool.blocked": {
        // A client would run a custom call whose input the model is about to correct.
        const isMisspelt = payload.rule === "invalid-call" && this.#toolOf(call).kind === "custom";
        if (!call.isInner && !isMisspelt) this.#show(call, "deny", undefined, payload.rule);
        return this.#close(call, payload.reason, true);
      }
      case "ui.tool.result":
        // The engine answers some calls, such as an edit of a file that it has not read, without asking the gate.
        if (!call.isInner) this.#show(call, "allow");
        if (payload.answeredBy && call.state === "awaits_result") this.answer(call, payload.output, payload.isError);
        return this.#close(call, payload.output, payload.isError);
    }
  }

  confirm(call: OpenCall, result: "allow" | "deny", remark: string | undefined): void {
    call.state = "confirmed";
    this.timeline.add({
      id: confirmationIdOf(call.eventId),
      type: "user.tool_confirmation",
      tool_use_id: call.eventId,
      result,
      deny_message: result === "deny" ? (remark ?? null) : null,
    });
    if (!this.#open.some(isAwaited)) this.timeline.run();
  }

  answer(call: OpenCall, output: string, isError: boolean): void {
    this.#addCustomResult(call, output, isError);
    if (!this.#open.some(isAwaited)) this.timeline.run();
  }

  /** Says that the session waits, once nothing else is about to happen. `isParked`: no engine is left to do anything. */
  settle(now: string, isParked: boolean): void {
    const { progress } = this.timeline;
    if (!this.owesIdle || (progress.heldUntil ?? "") > now) return;
    const awaited = this.#open.filter(isAwaited);
    const isWorking = this.#open.some(({ state }) => state === "running") && !awaited.some(({ isInner }) => isInner);
    const expectsNeighbour = this.#isNextConcurrent() && Date.parse(now) - Date.parse(progress.at) < NEIGHBOUR_MS;
    if (!isParked && (progress.span || isWorking || expectsNeighbour)) return;
    this.timeline.closeSpan({ isError: true });
    this.timeline.idle({ type: "requires_action", event_ids: awaited.map(({ eventId }) => eventId) });
  }

  #isNextConcurrent(): boolean {
    const upToNext = this.#open.slice(0, this.#open.findIndex(({ state }) => state === "undecided") + 1);
    const isConcurrent = (call: OpenCall): boolean =>
      CONCURRENT_TOOLS.has(call.toolName) || this.#toolOf(call).kind === "custom";
    return upToNext.length > 0 && upToNext.every(isConcurrent);
  }

  #toolOf({ toolName }: OpenCall): NamedTool {
    return toolNamed(this.agent, toolName);
  }

  #ask(call: OpenCall, verdict: Permission, input: ToolInput, rule?: string): void {
    this.timeline.progress.stopReason = undefined;
    this.#show(call, verdict, input, rule);
  }

  #show(call: OpenCall, verdict: Permission, input = call.unshownInput, rule?: string): void {
    if (!call.unshownInput || !input) return;
    call.unshownInput = undefined;
    const tool = this.#toolOf(call);
    const shown = {
      id: call.eventId,
      name: tool.name,
      input,
      evaluated_permission: verdict,
      evaluation: evaluationOf(tool, verdict, rule),
    };
    const { timeline } = this;
    if (tool.kind === "custom") timeline.add({ ...shown, type: "agent.custom_tool_use" });
    else if (tool.kind === "mcp") timeline.add({ ...shown, type: "agent.mcp_tool_use", mcp_server_name: tool.server });
    else timeline.add({ ...shown, type: "agent.tool_use", input: toolsetInput(call.toolName, input) });
    if (timeline.progress.span?.usage) timeline.closeSpan();
  }

  #close(call: OpenCall, output: string, isError: boolean): void {
    const { timeline } = this;
    timeline.progress.calls = this.#open.filter((other) => other !== call);
    if (call.unshownInput || call.state === "answered") return;
    const { kind } = this.#toolOf(call);
    const result = { id: resultIdOf(call.eventId), content: textBlocks(output), is_error: isError };
    if (kind === "custom") this.#addCustomResult(call, output, isError);
    else if (kind === "mcp") timeline.add({ ...result, type: "agent.mcp_tool_result", mcp_tool_use_id: call.eventId });
    else timeline.add({ ...result, type: "agent.tool_result", tool_use_id: call.eventId });
  }

  #addCustomResult(call: OpenCall, output: string, isError: boolean): void {
    call.state = "answered";
    this.timeline.add({
      id: resultIdOf(call.eventId),
      type: "user.custom_tool_result",
      custom_tool_use_id: call.eventId,
      content: textBlocks(output),
      is_error: isError,
    });
  }
}
