import { type ChildProcess, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { constants } from "node:os";
import { messageOf } from "../protocol/errors.js";
import { createWatchdog } from "../sdk/watchdog.js";
import { killGroup } from "../util/kill-group.js";

/** The status that a shell gives a program that it cannot start. */
const CANNOT_START = 127;
const STREAMS = ["stdin", "stdout", "stderr"] as const;

/**
 * What the engine runs in place of an MCP server or a hook. It passes the three streams to Longrein, each on a
 * connection of its own since bash cannot close half of one, and ends with the status that it is then sent.
 */
export function standInScript(dial: string, cat: string): string {
  return `dial() { ${dial}; }
dial 4 stdin && dial 5 stdout && dial 6 stderr && dial 3 program || exit ${CANNOT_START}
${cat} <&0 >&4 2>/dev/null 3>&- 5>&- 6>&- & feeder=$!
exec 4>&-
${cat} <&5 3>&- 6>&- & out=$!
${cat} <&6 >&2 3>&- 5>&- & err=$!
read -r status <&3
wait $out $err
kill $feeder 2>/dev/null
exit "\${status:-${CANNOT_START}}"
`;
}

export interface HostProgram {
  command: string;
  args: readonly string[];
  cwd: string;
  env: Record<string, string>;
  /** Changes what the program reads, where that names a path that only the view has. */
  translate?(text: string): string;
}

/** The programs that one engine has Longrein start outside its view. They end with the engine, and with Longrein. */
export class HostPrograms {
  readonly #calls = new Map<number, Map<string, Socket>>();
  readonly #watchdog = createWatchdog(() => true);
  #isWatching = false;
  #closed = false;

  /** `programFor` is given the stand-in's pid in the view, and throws to refuse. */
  constructor(
    private readonly enginePid: () => number | undefined,
    private readonly programFor: (pid: number) => Promise<HostProgram>,
  ) {}

  accept(purpose: string, pid: number, socket: Socket): void {
    const sockets = (this.#calls.get(pid) ?? new Map<string, Socket>()).set(purpose, socket);
    this.#calls.set(pid, sockets);
    const [stdin, stdout, stderr, control] = [...STREAMS, "program"].map((name) => sockets.get(name));
    if (!stdin || !stdout || !stderr || !control) return;
    this.#calls.delete(pid);
    const fail = (error: unknown): void => {
      stderr.end(`${messageOf(error)}\n`);
      control.end(`${CANNOT_START}\n`);
      for (const each of [stdin, stdout]) each.destroy();
    };
    this.programFor(pid)
      .then((program) => {
        const child = this.#start(program).once("error", fail);
        feed(stdin, child, program);
        child.stdout?.pipe(stdout.resume());
        child.stderr?.pipe(stderr.resume());
        child.once("exit", (code, signal) =>
          control.end(`${code ?? 128 + (signal ? constants.signals[signal] : 0)}\n`),
        );
        control.resume().once("close", () => endGroup(child));
      })
      .catch(fail);
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const sockets of this.#calls.values()) for (const socket of sockets.values()) socket.destroy();
    await this.#watchdog.sweep();
  }

  #start({ command, args, cwd, env }: HostProgram): ChildProcess {
    const engine = this.enginePid();
    if (this.#closed || engine === undefined) throw new Error("The engine has ended.");
    if (!this.#isWatching) this.#watchdog.watch(engine);
    this.#isWatching = true;
    return spawn(command, args, { cwd, env: { ...env, ...this.#watchdog.mark }, detached: true });
  }
}

function feed(socket: Socket, { stdin }: ChildProcess, { translate }: HostProgram): void {
  if (!stdin) return;
  stdin.on("error", () => {});
  if (!translate) return void socket.pipe(stdin);
  socket.setEncoding("utf8").on("data", (text: string) => stdin.write(translate(text)));
  socket.once("close", () => stdin.end()).resume();
}

/** The engine has killed the stand-in, as it does when a hook times out. */
function endGroup(child: ChildProcess): void {
  if (child.exitCode === null && child.signalCode === null) killGroup(child);
}
