import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Http } from "../../src/client/http.js";
import { readMessages } from "../../src/client/stream.js";
import { isFinalType } from "../../src/protocol/endings.js";
import { LongreinError } from "../../src/protocol/errors.js";
import type { EventPayload, EventType, RunEvent } from "../../src/protocol/events.js";
import { isNoted } from "./box-server.js";
import { actOf, valueFor } from "./jobs.js";
import { STALL_MS, settled } from "./patience.js";
import type { Stage } from "./stage.js";
import type { State } from "./states.js";
import { markersIn } from "./workspace.js";

const LONGEST_WAIT_FOR_PARKING_MS = 3000;
const SIGNS_OF_WORK: EventType[] = ["ui.message.thinking.delta", "ui.message.assistant.delta", "ui.tool.call.start"];

/** A run's events as the server sends them. The ordinary client would hide a repeated or a missing one. */
export function rawEvents(http: Http, runId: string, after?: number, signal?: AbortSignal): AsyncGenerator<RunEvent> {
  return readMessages<RunEvent>(http, "GET", `/runs/${runId}/events`, { query: { after }, signal });
}

/** One run's client. It watches to the end, answers approvals and client tools, and offers each state to the killer. */
export class WatchedRun {
  readonly seen: RunEvent[] = [];
  /** By tool id. */
  readonly answers = new Map<string, "approve" | "deny">();
  /** When Longrein was seen to have noted the server that the run started. */
  serverNotedAt: number | undefined;
  readonly #over = new AbortController();

  constructor(
    private readonly stage: Stage,
    readonly job: string,
    readonly runId: string,
    readonly threadId: string,
    readonly createdAt: number,
  ) {}

  /** Rejects if the run is stuck. */
  async watch(): Promise<void> {
    const { deployment, running } = this.stage;
    const stall = setTimeout(
      () => this.#over.abort(new Error(`${this.job} is stuck after ${JSON.stringify(this.seen.at(-1))}`)),
      STALL_MS,
    );
    running.add(this);
    try {
      await deployment.call(async (http) => {
        for await (const event of rawEvents(http, this.runId, this.seen.at(-1)?.seq, this.#over.signal)) {
          this.seen.push(event);
          if (event.type !== "ui.tool.call.progress") stall.refresh();
          if (isFinalType(event.type)) return;
          this.#react(event).catch((error: unknown) => this.#over.abort(error));
        }
        throw new LongreinError("unavailable", "server_unreachable", `The stream of ${this.job} closed early.`);
      });
    } finally {
      running.delete(this);
      clearTimeout(stall);
    }
  }

  /** Offers a state that lasts while `holds`, and no longer than the run. */
  offer(state: State, holds: () => boolean): Promise<void> {
    const { killer, running } = this.stage;
    return killer.offer({ state, threadId: this.threadId, holds: () => running.has(this) && holds() });
  }

  isOpen(toolId: string): boolean {
    return !this.#has(toolId, "ui.tool.result", "ui.tool.blocked");
  }

  #has(toolId: string, ...types: EventType[]): boolean {
    return this.seen.some(
      ({ type, payload }) => types.includes(type) && "toolId" in payload && payload.toolId === toolId,
    );
  }

  async #react(event: RunEvent): Promise<void> {
    const { type, parentToolId, seq } = event;
    const lacks = (types: EventType[]) => (): boolean =>
      !this.seen.slice(seq + 1).some((later) => types.includes(later.type));
    const isDelta = type.endsWith(".delta");
    if (this.serverNotedAt && !isDelta) await this.offer("server in a box", () => this.#hasServer());
    if (parentToolId && !isDelta) await this.offer("subagent", () => this.isOpen(parentToolId));
    if (type === "ui.message.assistant.delta" && this.seen[seq - 1]?.type !== type)
      await this.offer("streaming", lacks(["ui.message.assistant.final", "run.resumed"]));
    if (type === "run.resumed") await this.offer("resuming", lacks(SIGNS_OF_WORK));
    if (event.type === "approval.requested") await this.#answer(event.payload);
    if (event.type === "tool.requested") await this.#lookUp(event.payload.toolId);
    if (event.type === "ui.tool.call.start") await this.#letWork(event.payload.toolId);
    if (event.type === "ui.tool.result") {
      if (actOf(event.payload.toolId) === "serve" && !event.payload.isError) void this.#seeServerNoted();
      await this.offer("result", lacks(SIGNS_OF_WORK));
    }
  }

  async #letWork(toolId: string): Promise<void> {
    const { deployment, killer, dice } = this.stage;
    const act = actOf(toolId);
    const isOpen = (): boolean => this.isOpen(toolId);
    if (act === undefined || act === "client" || act === "agent" || act === "helper") return;
    // On a loaded machine a command begins long after its start is logged, and every kill would come before it.
    const hasBegun = (): boolean => !isOpen() || markersIn(deployment).includes(toolId);
    if (killer.wants("tool") && dice(this.job, this.seen.length, "begun") < 0.6) await settled(hasBegun, Boolean);
    await this.offer(act === "push" || act === "ship" ? "push" : "tool", isOpen);
    if (act !== "ask" && act !== "free") return;
    await sleep(dice(this.job, this.seen.length, "work") * 50);
    await killer.calm;
    writeFileSync(join(deployment.marks, `${toolId}.go`), "");
  }

  #hasServer(): boolean {
    const { serverNotedAt = 0 } = this;
    return !this.stage.killer.kills.some(({ at, servers }) => at >= serverNotedAt && servers.join().includes(this.job));
  }

  async #seeServerNoted(): Promise<void> {
    const { deployment, running } = this.stage;
    const look = (): boolean => isNoted(deployment, this.threadId);
    if (await settled(look, (noted) => noted || !running.has(this))) this.serverNotedAt = Date.now();
  }

  async #answer({ approvalId, toolId }: EventPayload<"approval.requested">): Promise<void> {
    const roll = (purpose: string): number => this.stage.dice(this.job, toolId.slice(0, -12), purpose);
    const decision = roll("decision") < 0.85 ? "approve" : "deny";
    const isUndecided = (): boolean => !this.#has(toolId, "ui.tool.call.start", "ui.tool.blocked");
    // The proxy's question comes from a running command, which keeps its engine.
    const isAtProxy = actOf(toolId) === undefined;
    await this.offer(isAtProxy ? "push" : "pending", isUndecided);
    if (!isAtProxy && roll("park") < 0.5) await this.#letPark("parked", isUndecided);
    this.answers.set(toolId, decision);
    const sent = this.#send(`/approvals/${approvalId}`, { decision });
    await Promise.all([sent, this.offer("answered", isUndecided)]);
  }

  async #lookUp(toolId: string): Promise<void> {
    const isOpen = (): boolean => this.isOpen(toolId);
    const when = this.stage.dice(this.job, this.seen.length, "client");
    if (when < 0.15) await this.#letPark("client tool", isOpen);
    else if (when < 0.6) await this.offer("client tool", isOpen);
    const sent = this.#send(`/runs/${this.runId}/tool-results`, { toolId, output: valueFor(toolId) });
    await Promise.all([sent, this.offer("client tool", isOpen)]);
  }

  /** A conflict means that an answer to a killed server got through, or that the wait was withdrawn. The log tells which. */
  #send(path: string, json: object): Promise<void> {
    return this.stage.deployment.call(async (http) => {
      await http.json("POST", path, { json }).catch((error: unknown) => {
        if (!(error instanceof LongreinError && error.kind === "conflict")) throw error;
      });
    });
  }

  /** Holds an answer back until the run has given up its engine, if a kill is wanted then. */
  async #letPark(state: State, isWaiting: () => boolean): Promise<void> {
    const { deployment, killer } = this.stage;
    const isParked = (): boolean => deployment.engineOf(this.threadId) === undefined;
    for (const dueAt = Date.now() + LONGEST_WAIT_FOR_PARKING_MS; Date.now() < dueAt && killer.wants(state); ) {
      await sleep(250);
      if (isParked()) return this.offer(state, () => isWaiting() && isParked());
    }
  }
}
