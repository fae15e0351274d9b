import { writeFileSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { shellWord } from "../util/text.js";
import type { Layout } from "./layout.js";
import { Namespace } from "./namespace.js";
import { IN_BOX } from "./paths.js";
import type { Programs } from "./spec.js";
import { syscallFilter } from "./syscall-filter.js";

const KEPT_STDERR_LENGTH = 2000;
const START_MS = 20_000;

/**
 * The box's first process, which no signal from inside can end. It obeys shell text from Longrein, each piece after its
 * length in bytes, and ends with its input. It is a shell because that forks in a millisecond and waits in a megabyte.
 */
function script({ socat, setsid, bash }: Programs): string {
  return `
# Without job control, every command would begin with SIGINT ignored.
set -m
join() { ${shellWord(socat)} "$@" </dev/null >/dev/null 2>&1 & disown; }
run() {
  (
    set +m
    trap : HUP INT QUIT TERM
    echo "started $1 $BASHPID"
    (
      exec </dev/null >>"$3" 2>&1 && ulimit -x "$1" && cd -- "$2" || exit 126
      prepare
      eval "$4"
      eval "exec ${shellWord(setsid)} ${shellWord(bash)} -c $5"
    )
    echo "ended $1 $?"
  ) & disown
}
echo ready
while read -r length && read -r -N "$length" order; do eval "$order"; done
`;
}

export interface SupervisorListener {
  /** `waiter` is the process that will report the command's end. */
  started(mark: number, waiter: number): void;
  ended(mark: number, status: number): void;
}

/** The process that holds a box, and starts everything in it. */
export class Supervisor {
  /** Gives the host's id for it, once it takes orders. */
  readonly ready: Promise<number>;
  readonly ended: Promise<void>;
  listener: SupervisorListener | undefined;
  readonly #namespace: Namespace;
  #onKilled: (() => void) | undefined;

  /** `controlFolder` is what the layout shows at `IN_BOX.control`. */
  constructor(programs: Programs, layout: Layout, controlFolder: string) {
    const filter = syscallFilter();
    if (!filter) throw new Error(`there is no system-call filter for ${process.arch}`);
    writeFileSync(join(controlFolder, "init"), script(programs));
    this.#namespace = new Namespace({
      bwrap: programs.bwrap,
      layout,
      folder: controlFolder,
      flags: ["--unshare-net", "--unshare-uts", "--unshare-cgroup-try", "--as-pid-1", "--chdir", "/"],
      command: [programs.bash, "--norc", `${IN_BOX.control}/init`],
      env: {},
      syscallFilter: filter,
    });
    const { child } = this.#namespace;
    let stderr = "";
    child.stdin.on("error", () => {});
    child.stderr.on("data", (text: Buffer) => {
      stderr = (stderr + text.toString()).slice(-KEPT_STDERR_LENGTH);
    });
    // The pipes close only when the box's last process has gone.
    this.ended = new Promise((resolve) => child.once("close", () => resolve()));
    const timer = setTimeout(() => child.kill("SIGKILL"), START_MS);
    this.ready = new Promise<number>((resolve, reject) => {
      child.once("error", reject);
      void this.ended.then(() => reject(new Error(stderr.trim() || "it did not start.")));
      createInterface(child.stdout).on("line", (line) => {
        const [event, mark, value] = line.split(" ");
        if (event === "ready") this.#namespace.verify().then(resolve, reject);
        else if (event === "killed") this.#onKilled?.();
        else if (event === "started") this.listener?.started(Number(mark), Number(value));
        else if (event === "ended") this.listener?.ended(Number(mark), Number(value));
      });
    }).finally(() => clearTimeout(timer));
  }

  /** Shell text for every later command to begin with, in its own process. */
  prepareCommands(text: string): void {
    this.#send(`prepare() {\n:\n${text}\n}`);
  }

  /** `setUp` is shell text. `quotedScript` is one shell word. */
  run(command: { mark: number; cwd: string; output: string; setUp: string; quotedScript: string }): void {
    const { mark, cwd, output, setUp, quotedScript } = command;
    this.#call("run", String(mark), cwd, output, setUp, quotedScript);
  }

  /** Runs socat. */
  join(...addresses: string[]): void {
    this.#call("join", ...addresses);
  }

  /** Ends every other process of the box in one stroke, which no fork can outrun. */
  killEverything(): Promise<void> {
    this.keepProcessAlive(true);
    this.#send("[ $$ = 1 ] && kill -s KILL -1 2>/dev/null; echo killed");
    return new Promise<void>((resolve) => {
      this.#onKilled = resolve;
    }).then(() => this.keepProcessAlive(false));
  }

  signal(name: "STOP" | "KILL", pids: readonly number[]): void {
    if (pids.length > 0) this.#send(`kill -s ${name} ${pids.join(" ")} 2>/dev/null`);
  }

  /** A box that is only waiting must not keep an embedding program from exiting. */
  keepProcessAlive(keeps: boolean): void {
    const { child } = this.#namespace;
    const pipes = child.stdio.filter((pipe) => pipe instanceof Socket).filter(({ destroyed }) => !destroyed);
    for (const handle of [child, ...pipes]) handle[keeps ? "ref" : "unref"]();
  }

  close(): Promise<void> {
    this.keepProcessAlive(true);
    this.#namespace.child.kill("SIGKILL");
    return this.ended;
  }

  #call(name: string, ...args: string[]): void {
    this.#send([name, ...args.map(shellWord)].join(" "));
  }

  #send(order: string): void {
    const text = order.replaceAll("\0", "");
    this.#namespace.child.stdin.write(`${Buffer.byteLength(text)}\n${text}`);
  }
}
