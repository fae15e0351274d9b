import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { mkdirSync, mkdtempSync, readlinkSync, writeFileSync } from "node:fs";
import type { Socket } from "node:net";
import { basename, join } from "node:path";
import { messageOf } from "../protocol/errors.js";
import { exportsOf } from "./command-env.js";
import type { ThreadFolders } from "./folders.js";
import type { BoxHost } from "./host.js";
import { type HostProgram, HostPrograms, standInScript } from "./host-programs.js";
import { type Layer, Layout } from "./layout.js";
import { Namespace } from "./namespace.js";
import { IN_BOX } from "./paths.js";
import { settingsAwaitApproval } from "./planted/guard.js";
import { ProcessTable } from "./processes.js";
import { quotedScriptIn, refuseCommand, type ShellCall, STAND_IN, shellScript, withoutQuoting } from "./shell-call.js";
import { type BoxSpec, workingFolderOf } from "./spec.js";
import type { Switchboard } from "./switchboard.js";

/** The command that stands for one of the operator's MCP servers, before the server's name. */
export const SERVER_COMMAND = "longrein-server";
export const SHELL = `${IN_BOX.programs}/bash`;
/**
 * What a view has beyond its box, as the engine's own rules. The gate judges a path before the tool runs, and the engine
 * applies these to the file that it really opens, so a link that is swapped in between leads to none of them.
 */
export const NOT_FOR_FILE_TOOLS = [
  `Edit(/${IN_BOX.engine}/config/**)`,
  `Edit(/${IN_BOX.engine}/t/**)`,
  "Edit(//proc/**)",
  ...["/proc/**/environ", "/proc/**/mem", `${IN_BOX.programs}/**`, `${IN_BOX.engine}/t/**`].map(
    (path) => `Read(/${path})`,
  ),
  ...[".claude.json*", "backups/**", "sessions/**", "session-env/**"].map(
    (name) => `Read(/${IN_BOX.engine}/config/${name})`,
  ),
];
/** What the engine adds to a program's environment for its own purposes. */
const ENGINES_OWN = /^(CLAUDE|ANTHROPIC_|BUN_|AI_AGENT$|SHELL$|SHLVL$|PWD$|OLDPWD$|_$|NoDefaultCurrentDirectory)/;

export interface StdioServer {
  command: string;
  args?: string[];
  env?: Record<string, string>;
}

export interface ViewOptions {
  host: BoxHost;
  switchboard: Switchboard;
  spec: BoxSpec;
  folders: ThreadFolders;
  /** The engine's scratch folder, which it sees at `IN_BOX.engine`. */
  scratch: string;
  sessionId: string;
  /** Resolves when Longrein begins to end the engine. */
  closing: Promise<unknown>;
  /** The operator's, which run outside. */
  servers: Readonly<Record<string, StdioServer>>;
}

/**
 * What one engine sees: the files of its thread's box, and its own folder. It keeps the host's network, for the model.
 * It starts no command and no hook itself, but hands each to Longrein.
 */
export class View {
  readonly folders: ThreadFolders;
  readonly layout: Layout;
  /** Makes the engine use the scripts. */
  readonly env: Readonly<Record<string, string>>;
  /** The calls that the gate has let through, and the engine has yet to start. No other command runs. */
  readonly expected = new Set<ShellCall>();
  readonly #programs = new HostPrograms(
    () => this.#namespace?.child.pid,
    (pid) => this.#hostProgram(pid),
  );
  readonly #hangUp: () => void;
  #namespace: Namespace | undefined;
  #table: Promise<ProcessTable> | undefined;
  #engineEnv: Readonly<Record<string, string | undefined>> = {};

  constructor(private readonly options: ViewOptions) {
    this.folders = options.folders;
    this.layout = new Layout(options.spec.sight, this.#ownLayers());
    this.env = {
      CLAUDE_CODE_SHELL: SHELL,
      CLAUDE_CODE_SHELL_PREFIX: STAND_IN,
      // A new one each time, since a command may have spoilt the last.
      CLAUDE_CODE_TMPDIR: join(IN_BOX.tasks, basename(mkdtempSync(join(this.folders.path, "tasks/")))),
      // Its own sockets would otherwise go among the tasks, where commands could connect to them.
      XDG_RUNTIME_DIR: `${IN_BOX.engine}/t`,
    };
    const { dial, hangUp } = options.switchboard.connect((purpose, pid, socket) => {
      if (purpose !== "command") return this.#programs.accept(purpose, pid, socket);
      this.#onCommand(pid, socket).catch((error: unknown) => refuseCommand(socket, messageOf(error)));
    });
    this.#hangUp = hangUp;
    const { bash, cat } = options.host.programs;
    // An engine finds no git, whose settings in the workspace could name any program.
    const scripts = { bash: shellScript(dial), outside: standInScript(dial, cat), git: "exit 127\n" };
    for (const [name, text] of Object.entries(scripts))
      writeFileSync(join(options.scratch, "programs", name), `#!${bash} -p\n${text}`, { mode: 0o500 });
  }

  spawn(launch: {
    command: string;
    args: readonly string[];
    env: Readonly<Record<string, string | undefined>>;
  }): ChildProcessWithoutNullStreams {
    const { host, spec } = this.options;
    this.#engineEnv = { ...launch.env, PATH: `${IN_BOX.programs}:${launch.env.PATH}` };
    this.#namespace = new Namespace({
      bwrap: host.programs.bwrap,
      layout: this.layout,
      folder: this.options.scratch,
      flags: ["--chdir", workingFolderOf(spec.sight)],
      command: [launch.command, ...launch.args],
      env: this.#engineEnv,
    });
    return this.#namespace.child;
  }

  /** For when its program is running. Rejects if the view is not what it should be. */
  verify(): Promise<ProcessTable> {
    if (this.#table) return this.#table;
    const pid = this.#namespace?.verify() ?? Promise.reject(new Error("The engine has not started."));
    this.#table = pid.then((first) => new ProcessTable(first));
    return this.#table;
  }

  /** For when the engine has ended. */
  async close(): Promise<void> {
    this.#hangUp();
    await this.#programs.close();
    if (this.folders.isSpare) await this.folders.remove();
  }

  #ownLayers(): Map<string, Layer> {
    const { host, folders, scratch, sessionId } = this.options;
    const show = (from: string, writable = false): Layer => ({ kind: "show", from, writable });
    const layers = folders.prepare(host.toolchains.homeFiles);
    const [programs, outputs] = [join(scratch, "programs"), join(folders.path, "outputs", sessionId)];
    // Its home and temporary folder are not those of the programs outside, so it can plant nothing for them.
    const temporary = join(scratch, "view-t");
    const config = join(scratch, "config");
    for (const folder of [programs, outputs, config, temporary]) mkdirSync(folder, { recursive: true });
    // The transcript lies beside the saved outputs, and stays in the scratch folder.
    layers.delete(IN_BOX.outputs);
    return layers
      .set(IN_BOX.engine, { kind: "empty" })
      .set(`${IN_BOX.engine}/home`, { kind: "empty" })
      .set(`${IN_BOX.engine}/t`, show(temporary, true))
      .set(`${IN_BOX.engine}/config`, show(config, true))
      .set(`${IN_BOX.outputs}/${sessionId}`, show(outputs, true))
      .set(IN_BOX.programs, show(programs))
      .set(IN_BOX.engineProgram, show(host.enginePath));
  }

  async #onCommand(pid: number, socket: Socket): Promise<void> {
    const table = await this.verify();
    const quotedScript = quotedScriptIn(table.argumentsOf(pid).at(-1) ?? "");
    if (!quotedScript || !this.#namespace) throw new Error("its shell has ended.");
    const script = withoutQuoting(quotedScript);
    const waiting = [...this.expected];
    // Of calls that were let through together, the longest that fits.
    const fitting = waiting.filter(({ options }) => script.includes(withoutQuoting(options.text)));
    const [call] = [...fitting.sort((a, b) => b.options.text.length - a.options.text.length), ...waiting];
    if (!call) throw new Error("the gate has not let it through.");
    this.expected.delete(call);
    const setUp = this.options.spec.trusted ? exportsOf(this.#addedVariables(table.environmentOf(pid))) : "";
    await call.launch(
      socket,
      { shell: `${table.folder}/${pid}`, quotedScript, setUp },
      Promise.race([this.#namespace.ended, this.options.closing]),
    );
  }

  /** What a trusted workspace's settings give commands. */
  #addedVariables(env: Record<string, string>): Record<string, string> {
    const added = Object.entries(env).filter(([name, value]) => this.#engineEnv[name] !== value);
    return Object.fromEntries(added.filter(([name]) => !ENGINES_OWN.test(name)));
  }

  async #hostProgram(pid: number): Promise<HostProgram> {
    const { host, spec, scratch, servers } = this.options;
    const table = await this.verify();
    const line = table.argumentsOf(pid).at(-1) ?? "";
    const translate = (text: string): string => text.replaceAll(IN_BOX.engine, scratch);
    const variables = Object.entries(table.environmentOf(pid)).filter(([name]) => !(name in this.env));
    const env = Object.fromEntries(variables.map(([name, value]) => [name, translate(value)]));
    env.PATH = (env.PATH ?? "").replace(`${IN_BOX.programs}:`, "");
    const { workspace } = spec.sight;
    const [, server] = Object.entries(servers).find(([name]) => line === `${SERVER_COMMAND} ${name}`) ?? [];
    // `npx`, `python -m` and their like run what they find in the current folder.
    const folder = spec.sight.confined ? join(scratch, "programs") : workspace;
    if (server)
      return { command: server.command, args: server.args ?? [], cwd: folder, env: { ...env, ...server.env } };

    if (!spec.trusted) throw new Error("This workspace is not trusted to start programs.");
    const changed = settingsAwaitApproval(workspace, host.recordsFolder);
    if (changed.length > 0)
      throw new Error(`A command has changed ${changed.join(", ")}, and nobody has approved that.`);
    const cwd = readlinkSync(`${table.folder}/${pid}/cwd`);
    return { command: host.programs.bash, args: ["--norc", "-c", line], cwd, env, translate };
  }
}
