import { randomUUID } from "node:crypto";
import { constants, mkdirSync, openSync, rmSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import { shellWord } from "../util/text.js";
import { commandEnvOf, exportsOf } from "./command-env.js";
import { type Command, type CommandOrder, Commands, KILLED } from "./commands.js";
import { Egress } from "./egress/egress.js";
import type { ThreadFolders } from "./folders.js";
import { Forwarders } from "./forwarders.js";
import { boxGitConfig } from "./git-config.js";
import { hintFor } from "./hints.js";
import type { BoxHost } from "./host.js";
import { type Layer, Layout } from "./layout.js";
import { DiskLimit } from "./limits/disk.js";
import { ProcessLimits } from "./limits/processes.js";
import { OutputFile } from "./output-file.js";
import { IN_BOX, OwnPaths } from "./paths.js";
import type { AskGate } from "./permission.js";
import { PlantGuard } from "./planted/guard.js";
import { ProcessTable } from "./processes.js";
import { makeScratchFolder } from "./scratch-root.js";
import type { BoxSpec } from "./spec.js";
import { Supervisor } from "./supervisor.js";

const EXEC_OUTPUT_BYTES = 1024 * 1024;
const EXPLAINED_BYTES = 4096;
const MAX_REPORTS = 10;
const MAX_STARTS = 3;

export interface BoxOptions {
  host: BoxHost;
  spec: BoxSpec;
  folders: ThreadFolders;
  ask: AskGate;
  /** Its guard has held a change back. */
  onHeld(): void;
}

/** Where one thread's commands run: its own processes and network, with the proxy as the only way out. */
export class Box {
  readonly id = randomUUID();
  readonly spec: BoxSpec;
  readonly layout: Layout;
  readonly guard: PlantGuard;
  readonly table: ProcessTable;
  readonly commands: Commands;
  /** Resolves when its processes are gone and it has been tidied away, whoever ended it. */
  readonly ended: Promise<void>;
  /** The connections that `dial` has opened, and when the last one closed. */
  readonly dialled = { open: 0, closedAt: 0 };
  readonly #forwarders: Forwarders;
  readonly #disks: readonly DiskLimit[];
  #alive = true;
  /** Set from `rest` until the next command. */
  #resting: Promise<void> | undefined;

  /** Rejects, leaving nothing behind, if it cannot be made. */
  static async start(options: BoxOptions, startsLeft = MAX_STARTS): Promise<Box> {
    const { host, spec, folders, ask } = options;
    const undo: (() => Promise<unknown>)[] = [];
    const tidy = async (): Promise<void> => {
      for (const step of undo.splice(0).reverse()) await step().catch(() => {});
    };
    let layout: Layout | undefined;
    try {
      const scratch = makeScratchFolder();
      undo.push(() => rm(scratch, { recursive: true, force: true }));
      layout = new Layout(spec.sight, ownLayers(options, scratch));
      const limits = ProcessLimits.open(spec.environment.limits, host.cgroups, randomUUID());
      undo.push(() => limits.close());
      const supervisor = new Supervisor(host.programs, layout, scratch);
      undo.push(() => supervisor.close());
      supervisor.ready.catch(() => {});
      const reports = new Set<string>();
      const egress = await Egress.open({
        ...{ folder: join(scratch, "network"), shownAt: IN_BOX.network, environment: spec.environment, ask },
        ...{ operatorEnv: host.operatorEnv, serverPort: host.serverPort },
        report: (message) => void (reports.size < MAX_REPORTS && reports.add(message)),
      });
      undo.push(() => egress.close());
      const pid = await supervisor.ready;
      limits.admit(pid);
      const variables = commandEnvOf(host, spec.environment, egress.commandEnv);
      supervisor.prepareCommands(`${limits.shellSetUp}\n${exportsOf(variables)}`);
      const box = new Box(options, folders, supervisor, egress, limits, reports, { layout, scratch, pid, tidy });
      await box.#forwarders.open();
      supervisor.keepProcessAlive(false);
      return box;
    } catch (error) {
      const mayWorkNow = startsLeft > 1 && layout?.hasLostPath;
      await tidy();
      if (mayWorkNow) return Box.start(options, startsLeft - 1);
      throw error;
    }
  }

  private constructor(
    { host, spec, onHeld }: BoxOptions,
    readonly folders: ThreadFolders,
    private readonly supervisor: Supervisor,
    readonly egress: Egress,
    private readonly limits: ProcessLimits,
    /** What the proxy or a limit has refused, and nobody has been told of. */
    private readonly reports: Set<string>,
    made: { layout: Layout; scratch: string; pid: number; tidy(): Promise<void> },
  ) {
    this.spec = spec;
    this.layout = made.layout;
    this.table = new ProcessTable(made.pid);
    this.commands = new Commands(supervisor, this.table, () => this.close());
    supervisor.listener = this.commands;
    this.#forwarders = new Forwarders(supervisor, this.table, made.scratch, {
      proxySocket: `${IN_BOX.network}/${egress.socketName}`,
      loopbackPorts: egress.loopbackPorts,
    });
    const { diskMb } = spec.environment.limits;
    const { metered } = spec.sight;
    this.#disks = [
      new DiskLimit(folders.path, diskMb),
      ...(metered ? [new DiskLimit(metered, diskMb, "This thread's working folders")] : []),
    ];
    this.guard = new PlantGuard({
      workspace: spec.sight.workspace,
      mounts: spec.sight.repository,
      trusted: spec.trusted,
      recordsFolder: host.recordsFolder,
      boxConfig: { folder: join(folders.path, "held"), shownAt: IN_BOX.heldSettings },
      onHeld,
    });
    this.ended = supervisor.ended.then(async () => {
      this.#alive = false;
      this.commands.allEnded();
      await this.guard.rest().finally(made.tidy);
    });
  }

  get alive(): boolean {
    return this.#alive;
  }

  /** Whatever it then changes is watched for planted settings. */
  async run(order: CommandOrder): Promise<Command> {
    await this.#resting;
    this.#resting = undefined;
    await Promise.all([this.guard.watch(), this.#forwarders.open()]);
    if (!this.#alive) return { status: Promise.resolve(KILLED), kill: async () => {} };
    const command = this.commands.start(order);
    this.supervisor.keepProcessAlive(true);
    void command.status.then(() => this.#alive && this.supervisor.keepProcessAlive(this.commands.anyRunning));
    return command;
  }

  /** For when no process is seen. One that slipped past the look is killed, so that later changes are surely a person's. */
  async rest(): Promise<void> {
    if (!this.#resting) {
      this.#forwarders.closed();
      this.#resting = Promise.race([this.supervisor.killEverything(), this.supervisor.ended]);
    }
    await this.#resting;
    await this.guard.rest();
  }

  /** Runs a shell line of Longrein's own. `signal` kills it. */
  async exec(
    script: string,
    { cwd, signal, runId }: { cwd: string; signal?: AbortSignal; runId?: string },
  ): Promise<{ status: number; output: string }> {
    signal?.throwIfAborted();
    const name = `${randomUUID()}.output`;
    const file = join(this.folders.path, "tasks", name);
    const fd = openSync(file, constants.O_CREAT | constants.O_EXCL | constants.O_RDONLY, 0o600);
    const output = new OutputFile(`${IN_BOX.tasks}/${name}`, fd);
    const done = new AbortController();
    try {
      const command = await this.run({ quotedScript: shellWord(script), cwd, output: output.path, runId });
      if (signal?.aborted) void command.kill();
      signal?.addEventListener("abort", () => void command.kill(), { signal: done.signal });
      return { status: await command.status, output: output.tail(EXEC_OUTPUT_BYTES) };
    } finally {
      done.abort();
      output.close();
      rmSync(file, { force: true, recursive: true });
    }
  }

  /** What the model and the person should know about a command that has just ended. */
  async explain(status: number, wholeOutput: string): Promise<string[]> {
    await this.enforceDiskLimit();
    this.egress.commandEnded();
    const output = wholeOutput.slice(-EXPLAINED_BYTES);
    const limit = this.limits.explain({ status, output });
    const reports = [...this.takeReports(), ...(limit ? [limit] : [])];
    if (!this.#alive) return [...reports, "The sandbox ended while this command ran, and the command with it."];
    if (reports.length > 0 || status === 0) return reports;
    const own = new OwnPaths(this.spec.sight, this.folders.path);
    const hint = hintFor(output, { spec: this.spec, layout: this.layout, own });
    return hint ? [hint] : [];
  }

  takeReports(): string[] {
    const reports = [...this.reports];
    this.reports.clear();
    return reports;
  }

  async enforceDiskLimit(): Promise<void> {
    for (const disk of this.#disks) {
      if (!(await disk.isGrowingPastLimit())) continue;
      this.reports.add(disk.message);
      await this.commands.killAll();
      // Their last writes must not count against the next command.
      await disk.isGrowingPastLimit();
    }
  }

  /** What commands listen on. */
  async ports(): Promise<number[]> {
    return this.#forwarders.ports();
  }

  /** A connection to a port on the box's loopback. The box is in use while it is open. */
  async dial(port: number): Promise<Duplex> {
    const socket = await this.#forwarders.dial(port);
    this.dialled.open++;
    return socket.once("close", () =>
      Object.assign(this.dialled, { open: this.dialled.open - 1, closedAt: Date.now() }),
    );
  }

  async close(): Promise<void> {
    this.#alive = false;
    await this.supervisor.close();
    await this.ended;
  }
}

/** What Longrein adds to the machine's files. The engine's own folder is not among it. */
function ownLayers({ host, folders }: BoxOptions, scratch: string): Map<string, Layer> {
  const shown = (from: string): Layer => ({ kind: "show", from, writable: false });
  const [network, held] = [join(scratch, "network"), join(folders.path, "held")];
  const layers = folders.prepare(host.toolchains.homeFiles);
  for (const folder of [network, held]) mkdirSync(folder, { recursive: true });
  writeFileSync(join(scratch, "gitconfig"), boxGitConfig());
  return layers
    .set(IN_BOX.control, shown(scratch))
    .set(IN_BOX.network, shown(network))
    .set(IN_BOX.heldSettings, shown(held))
    .set(`${IN_BOX.programs}/bin/rg`, shown(host.enginePath));
}
