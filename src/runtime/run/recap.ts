import type { StagedBlock } from "../../engine/staged-response.js";
import type { RunPlan } from "../../protocol/controls.js";
import type { EventDraft, EventPayload, Outage, RunEvent, ToolInput } from "../../protocol/events.js";
import { readEvents } from "../../store/events.js";
import { type Db, fromJson } from "../../store/schema.js";
import { readUnredacted } from "../../store/unredacted-calls.js";

export interface Call {
  toolId: string;
  toolName: string;
  input: ToolInput;
  parentToolId?: string;
  /** What the model said just before it. */
  textBefore: string;
  /** The turn of its agent, main or not, in which it was asked. */
  turn: number;
  /** It has begun on an engine, and would be cut short with that. A call that a client has is waiting instead. */
  started: boolean;
  /** Set once the call has its one `ui.tool.result` or `ui.tool.blocked`. */
  outcome?: { output: string; isError: boolean; blocked: boolean; unknown: boolean };
  /** What it has needed from outside, if anything. */
  wait?: { open: boolean; answer?: EventPayload<"approval.resolved"> } & ({ id: string } | { isForResult: true });
}

/** Whether the gate has let it go to the client that runs it. */
export function isHandedOver({ wait }: Call): boolean {
  return wait !== undefined && "isForResult" in wait;
}

/** Whether it has set a subagent to work. Unlike any other call that has started, it can be served to a new engine. */
export function isDelegation({ toolName, started }: Call): boolean {
  return toolName === "Agent" && started;
}

/** The call as the model made it. */
export function blocksOf({ textBefore, toolId, toolName, input }: Call): StagedBlock[] {
  const call = { type: "tool_use", id: toolId, name: toolName, input } as const;
  return textBefore ? [{ type: "text", text: textBefore }, call] : [call];
}

const ANSWERS = new Set<EventDraft["type"]>([
  "ui.iteration",
  "ui.message.assistant.delta",
  "ui.message.thinking.delta",
  "ui.tool.call",
]);

/** What a run's log says so far. It is a fold over events, so a run that resumes knows what it knew before. */
export class Recap {
  readonly calls = new Map<string, Call>();
  readonly steerIds = new Set<string>();
  /** The main agent's messages since its last call, by id, with their text once it is final. */
  readonly latestMessages = new Map<string, string>();
  turn = 0;
  /** The turn to go on from after a crash: whatever followed the last call is asked for again. */
  turnOfLastCall = 0;
  /** Set from a model call's failure until the model next answers. */
  outage: Outage | undefined;
  /** The model that the run has changed to. */
  fallbackModel: string | undefined;
  /** In plan mode, the latest that was proposed. */
  plan: RunPlan | undefined;
  turnOfAcceptance: number | undefined;
  /** The turn of each notice, until the engine answers a call of the main agent's from a later one. */
  readonly #recentNotices = new Map<string, number>();
  /** What each subagent has said since its last call, by the call that started it. */
  readonly #said = new Map<string, string>();

  static async read(db: Db, runId: string, eventCount: number): Promise<Recap> {
    const recap = new Recap();
    for (let next = 0; next < eventCount; ) {
      const page = await readEvents(db, runId, next - 1);
      for (const { json } of page) recap.apply(fromJson<RunEvent>(json));
      next = (page.at(-1)?.seq ?? eventCount) + 1;
    }
    const unredacted = recap.calls.size > 0 ? await readUnredacted(db, runId) : [];
    for (const [toolId, input] of unredacted) Object.assign(recap.calls.get(toolId) ?? {}, { input });
    return recap;
  }

  get openCalls(): Call[] {
    return [...this.calls.values()].filter((call) => !call.outcome);
  }

  get isWaiting(): boolean {
    return this.openCalls.some((call) => call.wait?.open);
  }

  saidBySubagent(toolId: string): string {
    return this.#said.get(toolId) ?? "";
  }

  /** With `call`, whether it still will be once that has its result. */
  isRecentNotice(message: string, call?: Call): boolean {
    const turn = this.#recentNotices.get(message);
    return turn !== undefined && (!call || call.parentToolId !== undefined || call.turn <= turn);
  }

  apply({ type, payload, parentToolId }: EventDraft): void {
    const update = (toolId: string, changes: Partial<Call>): void =>
      void Object.assign(this.calls.get(toolId) ?? {}, changes);
    if (ANSWERS.has(type)) this.outage = undefined;
    switch (type) {
      case "ui.iteration":
        this.turn = payload.current;
        return;
      case "run.notice":
        return void this.#recentNotices.set(payload.message, this.turn);
      case "ui.message.user":
        if (payload.steerId) this.steerIds.add(payload.steerId);
        return;
      case "ui.message.assistant.delta":
      case "ui.message.thinking.delta":
      case "ui.message.assistant.final":
        if (!parentToolId) this.latestMessages.set(payload.messageId, "text" in payload ? payload.text : "");
        else if ("text" in payload)
          this.#said.set(parentToolId, `${this.saidBySubagent(parentToolId)}\n\n${payload.text}`.trim());
        return;
      case "run.resumed":
      case "run.retrying":
        for (const id of payload.discardedMessageIds) this.latestMessages.delete(id);
        if (type === "run.resumed") this.turn = this.turnOfLastCall;
        else this.outage = payload.outage ?? this.outage;
        this.fallbackModel ??= this.outage?.fallbackModel;
        return;
      case "ui.tool.call": {
        if (parentToolId) return this.#askedBySubagent(payload, parentToolId);
        const textBefore = [...this.latestMessages.values()].filter(Boolean).join("\n\n");
        this.calls.set(payload.toolId, { ...payload, textBefore, turn: this.turn, started: false });
        this.latestMessages.clear();
        this.turnOfLastCall = this.turn;
        return;
      }
      case "ui.tool.call.start":
        return update(payload.toolId, { started: true, input: payload.input });
      case "ui.tool.blocked":
        return update(payload.toolId, {
          outcome: { output: payload.reason, isError: true, blocked: true, unknown: false },
        });
      case "ui.tool.result": {
        const { output, isError, outcomeUnknown = false } = payload;
        if (!outcomeUnknown && payload.answeredBy === undefined) this.#ageNotices(payload.toolId);
        return update(payload.toolId, { outcome: { output, isError, blocked: false, unknown: outcomeUnknown } });
      }
      case "plan.proposed":
      case "plan.accepted":
        this.plan = { text: payload.plan, accepted: type === "plan.accepted" };
        if (this.plan.accepted) this.turnOfAcceptance = this.turn;
        return;
      case "approval.requested":
        // A workspace may ask about a call that the gate had let start. It has not begun.
        return update(payload.toolId, { started: false, wait: { id: payload.approvalId, open: true } });
      case "tool.requested":
        return update(payload.toolId, { started: false, wait: { isForResult: true, open: true } });
      case "approval.resolved":
        for (const { wait } of this.openCalls)
          if (wait && "id" in wait && wait.id === payload.approvalId)
            Object.assign(wait, { open: false, answer: payload });
    }
  }

  #ageNotices(toolId: string): void {
    for (const message of this.#recentNotices.keys())
      if (!this.isRecentNotice(message, this.calls.get(toolId))) this.#recentNotices.delete(message);
  }

  /** No event marks a subagent's turns, but it is not asked again until all its calls have their results. */
  #askedBySubagent(call: EventPayload<"ui.tool.call">, parentToolId: string): void {
    const earlier = [...this.calls.values()].filter((each) => each.parentToolId === parentToolId);
    const turn = (earlier.at(-1)?.turn ?? 0) + (earlier.every(({ outcome }) => outcome) ? 1 : 0);
    const textBefore = this.saidBySubagent(parentToolId);
    this.calls.set(call.toolId, { ...call, parentToolId, textBefore, turn, started: false });
    this.#said.delete(parentToolId);
  }
}
