import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { launch } from "../launch.js";
import { commandOf, descendantsOf, type Process } from "./processes.js";

const ROUTINE_LOG_LINE = /^\{"level":"(info|warn)"/;

export interface Surroundings {
  folder: string;
  env: NodeJS.ProcessEnv;
  onFault(fault: string): void;
}

/** One process of a member. */
export interface Life {
  child: ChildProcess;
  /** With its address, if it is a server. Undefined if it died first. */
  ready: Promise<string | undefined>;
  exited: Promise<unknown>;
}

/** The server or a worker: the built command as a real process, started again whenever it dies. */
export class Member {
  #life: Promise<Life>;
  /** Undefined from its death until the next is ready. */
  #working: Life | undefined;
  #isStopped = false;

  constructor(
    readonly name: string,
    private readonly args: readonly string[],
    private readonly surroundings: Surroundings,
  ) {
    this.#life = Promise.resolve(this.#start());
  }

  /** The present process, or the next while there is none. */
  get life(): Promise<Life> {
    return this.#life;
  }

  get pid(): number | undefined {
    return this.#working?.child.pid;
  }

  /** Kills it now, and returns what it had started. `whileDown` comes before the next process. */
  kill(whileDown: () => void = () => {}): { family: Process[]; commands: string[] } {
    const life = this.#working;
    if (!life?.child.pid) throw new Error(`The ${this.name} is not running.`);
    this.#working = undefined;
    // Held still, it neither leaves the state that was aimed at nor starts anything while its family is listed.
    life.child.kill("SIGSTOP");
    const family = descendantsOf(life.child.pid);
    const commands = family.map(commandOf);
    life.child.kill("SIGKILL");
    this.#life = life.exited.then(whileDown).then(() => this.#start());
    return { family, commands };
  }

  /** Returns what it had started. */
  async stop(): Promise<Process[]> {
    this.#isStopped = true;
    const { child, exited } = await this.#life;
    this.#working = undefined;
    const family = child.pid ? descendantsOf(child.pid) : [];
    child.kill("SIGKILL");
    await exited;
    return family;
  }

  #start(): Life {
    const { folder, env, onFault } = this.surroundings;
    const onLogLine = (line: string): void => {
      appendFileSync(join(folder, `${this.name}.log`), `${line}\n`);
      if (!ROUTINE_LOG_LINE.test(line)) onFault(`The ${this.name} reported: ${line}`);
    };
    const { child, ready } = launch(this.args, { cwd: folder, env, onLogLine });
    const endWithUs = (): void => void child.kill("SIGKILL");
    process.once("exit", endWithUs);
    const life: Life = {
      child,
      exited: once(child, "exit").then(([code, signal]) => {
        process.off("exit", endWithUs);
        if (this.#working !== life) return;
        onFault(`The ${this.name} went away by itself (${signal ?? code}).`);
        this.#working = undefined;
        this.#life = Promise.resolve(this.#start());
      }),
      ready: ready.then(
        (address) => {
          if (!this.#isStopped) this.#working = life;
          return address;
        },
        () => void (this.#isStopped || onFault(`The ${this.name} did not start.`)),
      ),
    };
    return life;
  }
}
