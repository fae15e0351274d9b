import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Http } from "../../src/client/http.js";
import { readMessages } from "../../src/client/stream.js";
import { isFinalType } from "../../src/protocol/endings.js";
import { LongreinError } from "../../src/protocol/errors.js";
import type { EventPayload, RunEvent } from "../../src/protocol/events.js";
import type { Dice } from "./dice.js";
import { promptFor } from "./model.js";
import type { ChaosServer } from "./server.js";

const RUNS_PER_THREAD = 3;
const LONGEST_WAIT_FOR_PARKING_MS = 3000;

export const MARKER_FILE = "ran.log";
/** Leaves its marker, and then runs until it is let go, or for a minute. Left alone by a kill, it shows as an orphan. */
const WORK_SCRIPT = `echo "$2" >> ${MARKER_FILE}
for _ in $(seq 1200); do [ -e "$2.go" ] && exit 0; sleep 0.05; done
exit 1
`;

export const MOMENTS = ["streaming", "tool", "result", "pending", "parked", "answered", "resuming"] as const;
export type Moment = (typeof MOMENTS)[number];

const MOMENT_OF: Partial<Record<RunEvent["type"], Moment>> = {
  "ui.message.assistant.delta": "streaming",
  "ui.tool.call.start": "tool",
  "ui.tool.result": "result",
  "approval.requested": "pending",
  "run.resumed": "resuming",
};

/** One run as its client knew it. */
export interface WatchedRun {
  job: string;
  runId: string;
  threadId: string;
  workspace: string;
  createdAt: number;
  /** When its last event came. */
  heardAt: number;
  seen: RunEvent[];
  /** By tool id. */
  answers: Map<string, "approve" | "deny">;
}

export const hasEnded = ({ seen }: WatchedRun): boolean => seen.some(({ type }) => isFinalType(type));

export interface Stage {
  server: ChaosServer;
  dice: Dice;
  runs: WatchedRun[];
  isOver(): boolean;
  /** Whether a kill is waiting for this moment. */
  wants(moment: Moment): boolean;
  /** Resolves at once, or after the kill if this moment gets one. */
  reached(moment: Moment, run: WatchedRun): Promise<void>;
  fail(error: unknown): void;
}

/** A run's events as the server sends them. The ordinary client would hide a repeated or a missing one. */
export function rawEvents(http: Http, runId: string, after?: number): AsyncGenerator<RunEvent> {
  return readMessages<RunEvent>(http, "GET", `/runs/${runId}/events`, { query: { after } });
}

/** One user, who starts run after run, watches each to its end, and answers its approvals. */
export class Lane {
  constructor(
    private readonly stage: Stage,
    private readonly number: number,
  ) {}

  async work(): Promise<void> {
    const { server, runs } = this.stage;
    for (let thread = 0; !this.stage.isOver(); thread++) {
      const workspace = join(server.workspaces, `${this.number}-${thread}`);
      mkdirSync(workspace);
      writeFileSync(join(workspace, "work.sh"), WORK_SCRIPT);
      writeFileSync(join(workspace, MARKER_FILE), "");
      const { threadId } = await server.call<{ threadId: string }>((http) =>
        http.json("POST", "/threads", { json: { workingDirectory: workspace } }),
      );
      for (let turn = 0; turn < RUNS_PER_THREAD && !this.stage.isOver(); turn++) {
        const job = `job${this.number}x${thread}x${turn}`;
        const request = { json: { threadId, prompt: promptFor(job) }, headers: { "idempotency-key": job } };
        const createdAt = Date.now();
        const { runId } = await server.call<{ runId: string }>((http) => http.json("POST", "/runs", request));
        const run: WatchedRun = {
          job,
          runId,
          threadId,
          workspace,
          createdAt,
          heardAt: Date.now(),
          seen: [],
          answers: new Map(),
        };
        runs.push(run);
        await server.call((http) => this.#watch(http, run));
      }
    }
  }

  async #watch(http: Http, run: WatchedRun): Promise<void> {
    for await (const event of rawEvents(http, run.runId, run.seen.at(-1)?.seq)) {
      run.seen.push(event);
      run.heardAt = Date.now();
      if (isFinalType(event.type)) return;
      this.#react(event, run).catch(this.stage.fail);
    }
    throw new LongreinError("unavailable", "server_unreachable", `The stream of ${run.job} closed before its end.`);
  }

  async #react(event: RunEvent, run: WatchedRun): Promise<void> {
    const { server, dice } = this.stage;
    const moment = MOMENT_OF[event.type];
    if (moment) await this.stage.reached(moment, run);
    if (event.type === "approval.requested") await this.#answer(event.payload, run);
    if (event.type !== "ui.tool.call.start") return;
    await sleep(dice(run.job, event.seq, "work") * 150);
    await server.calm;
    writeFileSync(join(run.workspace, `${event.payload.toolId}.go`), "");
  }

  async #answer({ approvalId, toolId }: EventPayload<"approval.requested">, run: WatchedRun): Promise<void> {
    const { server, dice } = this.stage;
    const roll = (purpose: string): number => dice(run.job, run.answers.size, purpose);
    const decision = roll("decision") < 0.85 ? "approve" : "deny";
    if (roll("park") < (this.stage.wants("parked") ? 0.7 : 0.1) && (await this.#parks(run))) {
      await this.stage.reached("parked", run);
    }
    run.answers.set(toolId, decision);
    await server.call(async (http) => {
      // A conflict means that an answer to a killed server got through, or that the run failed. The log tells which.
      await http.json("POST", `/approvals/${approvalId}`, { json: { decision } }).catch((error: unknown) => {
        if (!(error instanceof LongreinError && error.kind === "conflict")) throw error;
      });
    });
    await this.stage.reached("answered", run);
  }

  async #parks({ workspace }: WatchedRun): Promise<boolean> {
    for (const deadline = Date.now() + LONGEST_WAIT_FOR_PARKING_MS; Date.now() < deadline; await sleep(100)) {
      if (!this.stage.server.engineIn(workspace)) return true;
    }
    return false;
  }
}
