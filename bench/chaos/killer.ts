import { setTimeout as sleep } from "node:timers/promises";
import { MAX_CRASHES } from "../../src/runtime/run/execute.js";
import { killsInARow } from "./checks/run.js";
import type { Deployment } from "./deployment.js";
import type { Dice } from "./dice.js";
import type { Member } from "./member.js";
import { searchAfterEngine, straysIn, survivorsOf } from "./orphans.js";
import { kill, type Process } from "./processes.js";
import { aimingAt, type State, type Victim } from "./states.js";
import type { WatchedRun } from "./watched-run.js";

/** Of the kills that could as well be an engine's. Each of the others costs a start-up, and an engine for every run. */
const SHARE_OF_MEMBER_KILLS = { alone: 0.2, withWorkers: 0.35 };
/** Of those, where there are workers. Some states have the server as their only victim. */
const SHARE_OF_WORKERS = 0.75;
const SHARE_OF_MERCILESS_KILLS = 0.02;
/** How far past its part a state may get, so that the common ones need not wait for the rare. */
const LEEWAY = 1.15;

/** A state that has just begun. */
export interface Chance {
  state: State;
  threadId?: string;
  /** Asked at the last instant. No kill is dealt, or counted, for a state that is over. */
  holds(): boolean;
  /** In place of the thread's. */
  engine?: Process;
  /** Between a member's death and its next start. */
  whileDown?(): void;
}

export interface Kill {
  at: number;
  state: State;
  victim: Victim;
  threadId: string | undefined;
  /** Whether it ended the work of every thread that its victim had. */
  isHost: boolean;
  /** The calls whose servers were in its victim's boxes. */
  servers: string[];
}

export interface KillerOptions {
  total: number;
  states: readonly State[];
  folder: string;
  deployment: Deployment;
  dice: Dice;
  running: ReadonlySet<WatchedRun>;
  onKill(kill: Kill, number: number): void;
  onFault(fault: string): void;
}

/** Deals the kills, each in a state that is short of them, and looks for what outlives each. */
export class Killer {
  readonly kills: Kill[] = [];
  readonly #dealt = new Map<State, number>();
  readonly #searches = new Set<Promise<void>>();
  #chances = 0;
  #isStopped = false;

  constructor(private readonly options: KillerOptions) {}

  get isDone(): boolean {
    return this.#isStopped || this.kills.length >= this.options.total;
  }

  /** Resolves when the searches for orphans are over. A command that ended during one could hide that it was one. */
  get calm(): Promise<unknown> {
    return Promise.all(this.#searches);
  }

  /** The kills that a state has had, for each part of its weight. */
  plentyOf(state: State): number {
    return (this.#dealt.get(state) ?? 0) / aimingAt(state).weight;
  }

  wants(state: State): boolean {
    const { total, states } = this.options;
    if (this.isDone || !states.includes(state)) return false;
    if (!this.#dealt.has(state)) return true;
    const isOwedToOthers = total - this.kills.length <= states.length - this.#dealt.size;
    const weight = states.reduce((sum, each) => sum + aimingAt(each).weight, 0);
    return !isOwedToOthers && this.plentyOf(state) <= (LEEWAY * (this.kills.length + 1)) / weight;
  }

  killTimesOf({ createdAt, threadId }: WatchedRun): number[] {
    const hits = this.kills.filter((each) => each.at >= createdAt && (each.isHost || isEngineOf(each, threadId)));
    return hits.map(({ at }) => at);
  }

  /** Resolves at once, or after the kill if this chance is taken. */
  async offer(chance: Chance): Promise<void> {
    if (!this.wants(chance.state)) return;
    const number = this.#chances++;
    const roll = (purpose: string): number => this.options.dice(number, purpose);
    const { longestDelayMs } = aimingAt(chance.state);
    // Squared, so that most kills fall in the first milliseconds, where the races are.
    if (longestDelayMs > 0) await sleep(roll("delay") ** 2 * longestDelayMs);
    if (this.wants(chance.state) && chance.holds()) this.#strike(chance, roll("mercy") < SHARE_OF_MERCILESS_KILLS);
  }

  stop(): void {
    this.#isStopped = true;
  }

  #strike(chance: Chance, isMerciless: boolean): void {
    const { deployment, running, folder } = this.options;
    const { state, threadId, whileDown } = chance;
    const victim = this.#victimIn(state);
    const member = victim === "server" ? deployment.server : victim === "worker" ? this.#workerFor(chance) : undefined;
    const isHost = member !== undefined && deployment.hosts.includes(member);
    const aim: Omit<Kill, "at" | "servers"> = { state, victim, threadId, isHost };
    // Unchecked, most runs would give up, and say little about carrying on.
    const wouldGiveUp = (run: WatchedRun): boolean =>
      (isHost || isEngineOf(aim, run.threadId)) && killsInARow(run.seen, this.killTimesOf(run)) >= MAX_CRASHES - 1;
    if ([...running].some(wouldGiveUp) && !isMerciless) return;

    if (victim !== "engine") {
      if (!member?.pid) return;
      const { family, commands } = member.kill(whileDown);
      const servers = commands.flatMap((command) => /serve\.mjs (\w+)$/.exec(command)?.[1] ?? []);
      this.#count({ ...aim, at: Date.now(), servers }, async () => [
        ...(await survivorsOf(family)),
        ...(await straysIn(folder)),
      ]);
    } else {
      const engine = chance.engine ?? deployment.engineOf(threadId ?? "");
      if (!engine) return;
      const search = searchAfterEngine(engine, deployment.processes());
      kill(engine);
      this.#count({ ...aim, at: Date.now(), servers: [] }, search);
    }
  }

  /** By the kill's number and not the chance's, or the victims that are easiest to find would get more than their share. */
  #victimIn(state: State): Victim {
    const { deployment, dice } = this.options;
    const roll = (purpose: string): number => dice("kill", this.kills.length, purpose);
    const hasWorkers = deployment.workers.length > 0;
    const { only } = aimingAt(state);
    if (only === "engine" || only === "server") return only;
    if (!only && roll("member") >= SHARE_OF_MEMBER_KILLS[hasWorkers ? "withWorkers" : "alone"]) return "engine";
    return hasWorkers && roll("worker") < SHARE_OF_WORKERS ? "worker" : "server";
  }

  /** A parked run may be with none. */
  #workerFor({ state, threadId = "" }: Chance): Member | undefined {
    const { deployment } = this.options;
    return deployment.hostOf(threadId) ?? (state === "parked" ? deployment.workers[this.kills.length % 2] : undefined);
  }

  #count(dealt: Kill, search: () => Promise<string[]>): void {
    const { onKill, onFault } = this.options;
    const number = this.kills.push(dealt);
    this.#dealt.set(dealt.state, (this.#dealt.get(dealt.state) ?? 0) + 1);
    const searching = search().then((orphans) => {
      for (const orphan of orphans) onFault(`${orphan} outlived its ${dealt.victim}, after kill ${number}.`);
      this.#searches.delete(searching);
    });
    this.#searches.add(searching);
    onKill(dealt, number);
  }
}

function isEngineOf(aim: Pick<Kill, "victim" | "threadId">, threadId: string): boolean {
  return aim.victim === "engine" && aim.threadId === threadId;
}
