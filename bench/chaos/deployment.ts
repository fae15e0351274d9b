import { randomUUID } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Http } from "../../src/client/http.js";
import { codeOf } from "../../src/protocol/errors.js";
import { SERVE } from "../launch.js";
import { Member } from "./member.js";
import { descendantsOf, enginesOf, liveProcesses, ownerOf, type Process } from "./processes.js";
import { POLICY, SECRETS, settingsFor } from "./settings.js";

/** A live server loses a connection now and then, when the machine is too busy for its heartbeat or keep-alive. */
const MAX_LOST_IN_A_ROW = 4;

export interface DeploymentOptions {
  folder: string;
  modelEnv: Record<string, string>;
  remoteUrl: string;
  lanes: number;
  /** With one, the server runs no agents, and two workers do. */
  databaseUrl?: string;
  onFault(fault: string): void;
}

/** Longrein as it is built, on scratch folders. */
export class Deployment {
  readonly home: string;
  readonly workspaces: string;
  readonly marks: string;
  readonly server: Member;
  readonly workers: Member[];
  readonly #token = randomUUID();

  constructor({ folder, modelEnv, remoteUrl, lanes, databaseUrl, onFault }: DeploymentOptions) {
    const made = (name: string): string => {
      mkdirSync(join(folder, name));
      return join(folder, name);
    };
    this.home = made("home");
    this.workspaces = made("workspaces");
    this.marks = made("marks");
    writeFileSync(join(this.home, "longrein.yaml"), JSON.stringify(settingsFor(this.marks, remoteUrl, lanes)));
    writeFileSync(join(this.home, "policy.yaml"), JSON.stringify(POLICY));
    const env = {
      ...modelEnv,
      ...SECRETS,
      PATH: process.env.PATH,
      HOME: made("user"),
      TMPDIR: made("t"),
      LONGREIN_HOME: this.home,
      LONGREIN_TOKEN: this.#token,
      LONGREIN_DATABASE_URL: databaseUrl,
      WORKSPACES_ROOT: this.workspaces,
    };
    const surroundings = { folder, env, onFault };
    this.server = new Member("server", databaseUrl ? [...SERVE, "--no-worker"] : SERVE, surroundings);
    this.workers = databaseUrl ? [1, 2].map((number) => new Member(`worker-${number}`, ["worker"], surroundings)) : [];
  }

  /** The members that have engines and boxes. */
  get hosts(): Member[] {
    return this.workers.length > 0 ? this.workers : [this.server];
  }

  /** Makes a request once. Undefined if it got no answer, and so may or may not have taken effect. */
  async attempt<T>(request: (http: Http) => Promise<T>): Promise<{ answer: T } | undefined> {
    const baseUrl = await (await this.server.life).ready;
    if (!baseUrl) throw new Error("There is no server.");
    try {
      return { answer: await request(new Http({ baseUrl, token: this.#token })) };
    } catch (error) {
      if (codeOf(error) === "server_unreachable") return undefined;
      throw error;
    }
  }

  /** Makes a request, and makes it again of the next server if this one is killed meanwhile. */
  async call<T>(request: (http: Http, isRepeat: boolean) => Promise<T>): Promise<T> {
    for (let lost = 0, isRepeat = false; lost < MAX_LOST_IN_A_ROW; isRepeat = true) {
      const life = this.server.life;
      const outcome = await this.attempt((http) => request(http, isRepeat));
      if (outcome) return outcome.answer;
      lost = life === this.server.life ? lost + 1 : 0;
    }
    throw new Error(`A live server left a request unanswered ${MAX_LOST_IN_A_ROW} times.`);
  }

  get<T>(path: string, query: Record<string, string | number | Record<string, string>> = {}): Promise<T> {
    return this.call((http) => http.json<T>("GET", path, { query }));
  }

  /** All that the hosts have started. */
  processes(): Process[] {
    const all = liveProcesses();
    return this.hosts.flatMap(({ pid }) => (pid ? descendantsOf(pid, all) : []));
  }

  engines(): Process[] {
    const all = liveProcesses();
    return this.hosts.flatMap(({ pid }) => (pid ? enginesOf(pid, all) : []));
  }

  engineOf(threadId: string): Process | undefined {
    return this.engines().findLast((engine) => ownerOf(engine) === threadId);
  }

  /** The member that has the thread's engine or box. */
  hostOf(threadId: string): Member | undefined {
    const all = liveProcesses();
    return this.hosts.find(({ pid }) => pid && descendantsOf(pid, all).some((each) => ownerOf(each) === threadId));
  }

  /** Returns what its members had started. */
  async stop(): Promise<Process[]> {
    return (await Promise.all([this.server, ...this.workers].map((member) => member.stop()))).flat();
  }
}
