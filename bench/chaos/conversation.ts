import type { AuditRecord } from "../../src/protocol/audit.js";
import { codeOf } from "../../src/protocol/errors.js";
import type { RunEvent } from "../../src/protocol/events.js";
import type { Page } from "../../src/protocol/paging.js";
import type { Run } from "../../src/protocol/runs.js";
import type { Thread, ThreadRequest } from "../../src/protocol/threads.js";
import { visitServer } from "./box-server.js";
import type { RunEvidence } from "./checks/run.js";
import type { Deployment } from "./deployment.js";
import { callsOf, markerPrefix, promptFor, subJobOf } from "./jobs.js";
import { isAlive, ownerOf, type Process } from "./processes.js";
import type { Stage } from "./stage.js";
import { rawEvents, WatchedRun } from "./watched-run.js";
import { markersIn } from "./workspace.js";

export function logOf(deployment: Deployment, runId: string): Promise<RunEvent[]> {
  return deployment.call(async (http) => {
    const log: RunEvent[] = [];
    for await (const event of rawEvents(http, runId)) log.push(event);
    return log;
  });
}

/** One thread, with what its model should know by now. Each of its runs is judged as it ends. */
export class Conversation {
  /** The runs that no rewind has taken out. */
  standing: RunEvidence[] = [];
  isSound = true;
  #hasRun = false;

  constructor(
    private readonly stage: Stage,
    readonly threadId: string,
    readonly folder: string,
  ) {}

  static async begin(stage: Stage, request: ThreadRequest): Promise<Conversation> {
    const { threadId, cwd } = await stage.deployment.call((http) =>
      http.json<Thread>("POST", "/threads", { json: request }),
    );
    return new Conversation(stage, threadId, cwd ?? "");
  }

  async run(job: string): Promise<RunEvidence> {
    const { deployment, killer } = this.stage;
    const { threadId } = this;
    const spare = this.#hasRun ? undefined : this.#spare();
    const request = { json: { threadId, prompt: promptFor(job) }, headers: { "idempotency-key": job } };
    const createdAt = Date.now();
    const created = deployment.call((http) => http.json<Run>("POST", "/runs", request));
    if (spare) void killer.offer({ state: "spare", threadId, engine: spare, holds: () => isAlive(spare) });
    return this.follow(job, (await created).runId, createdAt, spare);
  }

  async follow(job: string, runId: string, createdAt: number, spare?: Process): Promise<RunEvidence> {
    const run = new WatchedRun(this.stage, job, runId, this.threadId, createdAt);
    this.#hasRun = true;
    await run.watch();
    const evidence = { ...(await this.#gather(run)), hadSpare: spare !== undefined };
    this.isSound &&= this.stage.judge(evidence);
    this.standing.push(evidence);
    return evidence;
  }

  async delete(): Promise<void> {
    const { deployment, killer } = this.stage;
    let isInFlight = true;
    void killer.offer({ state: "deletion", holds: () => isInFlight });
    await deployment.call(async (http, isRepeat) => {
      await http.send("DELETE", `/threads/${this.threadId}`, { query: { force: true } }).catch((error: unknown) => {
        if (!isRepeat || codeOf(error) !== "thread_not_found") throw error;
      });
    });
    isInFlight = false;
  }

  #spare(): Process | undefined {
    return this.stage.deployment
      .engines()
      .find((each) => each.cwd === this.folder && ownerOf(each)?.startsWith("spare-"));
  }

  async #gather(run: WatchedRun): Promise<Omit<RunEvidence, "hadSpare">> {
    const { deployment, killer, remote, sightings } = this.stage;
    const { job, runId, threadId, seen, answers, serverNotedAt } = run;
    const jobs = [job, subJobOf(job)];
    const isOwn = (id: string): boolean => jobs.some((each) => id.startsWith(markerPrefix(each)));
    const page = callsOf(job).includes("serve") ? await visitServer(deployment, job, threadId) : undefined;
    const audit = await deployment.get<Page<AuditRecord>>("/audit", { runId, limit: 100 });
    return {
      kind: "run",
      job,
      runId,
      threadId,
      seen,
      answers,
      log: await logOf(deployment, runId),
      auditRecords: audit.items.length,
      earlier: this.standing.map(({ job, log }) => ({ job, log })),
      markers: markersIn(deployment).filter(isOwn),
      pushes: remote.received.filter(isOwn).map((branch) => ({ branch, isStored: remote.has(branch) })),
      sightings: jobs.flatMap((each) => sightings.get(each) ?? []),
      killTimes: killer.killTimesOf(run),
      server: {
        page,
        notedAt: serverNotedAt,
        killedAt: killer.kills.find(({ servers }) => servers.some(isOwn))?.at,
        mayMove: deployment.workers.length > 0,
      },
    };
  }
}
