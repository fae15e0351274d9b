import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { ThreadFolders } from "../box/folders.js";
import type { BoxHost } from "../box/host.js";
import type { Switchboard } from "../box/switchboard.js";
import { boxFailure } from "../box/thread-box.js";
import { View } from "../box/view.js";
import type { ToolInput } from "../protocol/events.js";
import { findEngine } from "../sdk/find-engine.js";
import { ClaudeAgentClient, type SDKMessage, type SessionStoreEntry } from "../sdk/index.js";
import { reminder } from "../util/notes.js";
import { FileNotes } from "./file-notes.js";
import { gateOptions } from "./hooks.js";
import { type HostedTool, LONGEST_CALL_MS } from "./hosted-tools.js";
import type { EngineListener } from "./listener.js";
import { Meter } from "./meter.js";
import { Mirror, type TranscriptBatch } from "./mirror.js";
import { type EngineDefaults, type EngineSpec, engineOptions, stdioServersOf } from "./options.js";
import type { Relay, RelayPass } from "./relay.js";
import { RequestEdits } from "./request-edits.js";
import { Scratch } from "./scratch.js";
import { newCall, stage } from "./staged-response.js";
import { ToolHost } from "./tool-host.js";
import { ToldTopics } from "./topics.js";

const MCP_START_MS = 20_000;

export interface SavedSession {
  id: string;
  entries: readonly SessionStoreEntry[];
}

/** What the engines of one process share. */
export interface EngineContext {
  relay: Relay;
  defaults: EngineDefaults;
  /** Undefined where no box can be made. */
  boxes: { host: BoxHost; switchboard: Switchboard } | undefined;
}

/** What an engine does for the thread that it belongs to, between runs too. */
export interface ThreadBinding {
  threadId: string;
  prefixKey: string;
  saveTranscript(batch: TranscriptBatch): Promise<void>;
  /** The engine has begun a turn by itself, because a background command ended. */
  onUnpromptedTurn(summary: string, promptId: string | undefined): void;
}

/** One engine process. It is only a cache: it may be ended at any moment, and its thread resumes from the store. */
export class Engine {
  readonly id = randomUUID();
  readonly sessionId: string;
  readonly scratch: Scratch;
  readonly view: View | undefined;
  readonly pass: RelayPass;
  readonly client: ClaudeAgentClient;
  /** Resolves when it can take a prompt, with a note for each MCP server that is not ready. */
  readonly ready: Promise<string[]>;
  /** Resolves when the process and its scratch folder are gone. */
  readonly ended: Promise<void>;
  readonly mirror = new Mirror(async (batch) => this.binding?.saveTranscript(batch));
  readonly meter: Meter;
  readonly told: ToldTopics;
  readonly fileNotes: FileNotes;
  binding: ThreadBinding | undefined;
  /** Subagents are not counted: none outlasts its run. */
  backgroundTasks = 0;
  readonly #tools: ToolHost;
  readonly #closing = new AbortController();
  #listener: EngineListener | undefined;
  #waitingHooks: (() => void)[] = [];
  /** The messages of a turn that no run has taken yet. */
  #backlog: SDKMessage[] | undefined;
  #lastTaskSummary = "";
  #death: { error: unknown } | undefined;

  constructor(
    readonly spec: EngineSpec,
    tools: readonly HostedTool[],
    context: EngineContext,
    /** Left out for a spare. */
    { threadId, session }: { threadId?: string; session?: SavedSession } = {},
  ) {
    const cliPath = findEngine(undefined, {});
    this.sessionId = session?.id ?? randomUUID();
    // With its own sandbox the engine describes these paths to the model, in 2,300 tokens, whenever they change.
    this.scratch = new Scratch(spec.sandbox && this.sessionId.slice(-10));
    this.view = this.#makeView(context, threadId);
    if (!this.view)
      this.scratch.prepareCommands(spec.sandbox !== undefined, { PATH: context.defaults.path, ...spec.commandEnv });
    this.meter = new Meter(context.defaults.prices);
    this.pass = context.relay.issuePass(new RequestEdits(spec.systemPrompt.ownEnd));
    this.#tools = new ToolHost(tools);
    this.told = new ToldTopics(spec.systemPrompt.topics);
    this.told.read(session?.entries ?? []);
    this.fileNotes = new FileNotes(session?.entries ?? []);
    if (session) this.scratch.writeTranscript(session.id, session.entries);
    const options = engineOptions(spec, context.defaults, this.scratch, this.pass, cliPath, this.view);
    this.client = new ClaudeAgentClient({
      ...options,
      ...gateOptions(
        spec,
        this.fileNotes,
        () => this.#nextListener(),
        (...note) => this.#addLongNote(...note),
      ),
      ...(session ? { resume: this.sessionId } : { sessionId: this.sessionId }),
      mcpServers: {
        ...options.mcpServers,
        longrein: { type: "sdk", name: "longrein", instance: this.#tools.server, timeout: LONGEST_CALL_MS },
      },
      sessionStoreFlush: "eager",
      // The transcript is already in the scratch folder. The SDK would copy it to one that other sandboxes can read.
      sessionStore: { load: async () => null, append: async (key, entries) => this.#onEntries(key.subpath, entries) },
    });
    this.ready = this.#start();
    this.ended = this.#listen();
  }

  get alive(): boolean {
    return !this.#closing.signal.aborted;
  }

  /** Whether it can take a run: a view goes stale when a folder that it shows is replaced. */
  get isUsable(): boolean {
    return this.alive && !this.view?.layout.isStale;
  }

  get hasUnpromptedTurn(): boolean {
    return this.#backlog !== undefined;
  }

  async offer(tools: readonly HostedTool[]): Promise<void> {
    // A request that the engine answers shows that it has also taken in the new list.
    if (await this.#tools.offer(tools)) await this.client.mcpServerStatus();
  }

  /** Has these calls made in the model's place, when the main agent or this subagent would next ask it. */
  callNext(agentId: string | undefined, calls: readonly { name: string; input: ToolInput }[]): void {
    const { pass } = this;
    const earlier = agentId === undefined ? pass.staged : pass.stagedForSubagents.get(agentId);
    const staged = stage([...(earlier?.content ?? []), ...calls.map(newCall)]);
    if (agentId === undefined) pass.staged = staged;
    else if (staged) pass.stagedForSubagents.set(agentId, staged);
  }

  /** Has an engine that is waiting build its system prompt and tool list once, which shortens its first turn. */
  prime(): void {
    this.ready.then(() => this.client.getContextUsage({ detail: "summary" })).catch(() => {});
  }

  /** Whether the process is really still there: its death takes a moment to be noticed. */
  answers(): Promise<boolean> {
    return this.client.mcpServerStatus().then(
      () => true,
      () => false,
    );
  }

  attach(listener: EngineListener): void {
    if (this.#death) return listener.onDeath(this.#death.error);
    this.#listener = listener;
    this.pass.waitOut = (call, fault): Promise<boolean> => listener.waitOut(call, fault);
    const backlog = this.#backlog ?? [];
    this.#backlog = undefined;
    for (const message of backlog) this.#route(message);
    for (const resume of this.#waitingHooks.splice(0)) resume();
  }

  detach(): void {
    this.#listener = undefined;
    this.pass.waitOut = undefined;
    this.pass.staged = undefined;
  }

  /** From this moment the engine can neither call the model, start a tool nor add to the transcript. */
  close(): Promise<void> {
    this.#closing.abort(new Error("The engine was closed."));
    this.#listener = undefined;
    this.pass.revoke();
    this.mirror.stop();
    for (const resume of this.#waitingHooks.splice(0)) resume();
    void this.client.disconnect();
    return this.ended;
  }

  #makeView({ boxes }: EngineContext, threadId: string | undefined): View | undefined {
    const { spec, scratch, sessionId } = this;
    if (!spec.box) return undefined;
    try {
      if (!boxes) throw new Error("This process cannot make one.");
      const { boxesPath } = boxes.host;
      const folders = threadId === undefined ? ThreadFolders.spare(boxesPath) : ThreadFolders.of(boxesPath, threadId);
      const servers = stdioServersOf(spec);
      const closing = once(this.#closing.signal, "abort");
      return new View({ ...boxes, spec: spec.box, folders, scratch: scratch.folder, sessionId, servers, closing });
    } catch (error) {
      void scratch.remove().catch(() => {});
      throw boxFailure(error);
    }
  }

  async #start(): Promise<string[]> {
    await this.client.connect();
    await this.view?.verify();
    if (!this.spec.trusted && Object.keys(this.spec.mcpServers).length === 0) return [];
    for (const deadline = Date.now() + MCP_START_MS; ; await sleep(50)) {
      const notReady = (await this.client.mcpServerStatus()).filter(({ status }) => status !== "connected");
      if (Date.now() < deadline && notReady.some(({ status }) => status === "pending")) continue;
      return notReady.map(
        ({ name, status, error }) =>
          `The MCP server "${name}" is not ready (${error ?? status}), so its tools are missing.`,
      );
    }
  }

  async #listen(): Promise<void> {
    let error: unknown = new Error("The engine exited.");
    try {
      await this.ready;
      for await (const message of this.client.receiveMessages()) this.#route(message);
    } catch (failure) {
      error = failure;
    }
    const listener = this.#listener;
    this.#death = { error };
    void this.close();
    await this.client.disconnect();
    listener?.onDeath(error);
    await this.view?.close().catch(() => {});
    await this.scratch.remove().catch(() => {});
  }

  async #addLongNote(agentId: string | undefined, toolId: string | undefined, content: string): Promise<void> {
    if (agentId !== undefined) return void this.pass.edits.ofSubagent(agentId).notes.set(toolId, reminder(content));
    const message = { role: "user", content } as const;
    await this.client.query({ type: "user", parent_tool_use_id: null, isSynthetic: true, shouldQuery: false, message });
    // An answer shows that the engine has the message, and so will send it with the results.
    await this.answers();
  }

  #onEntries(subpath: string | undefined, entries: readonly SessionStoreEntry[]): void {
    if (subpath === undefined) this.told.read(entries);
    this.mirror.add(subpath, entries);
  }

  #route(message: SDKMessage): void {
    if (!this.alive) return;
    if (message.type === "system" && message.subtype === "background_tasks_changed") {
      this.backgroundTasks = message.tasks.filter(
        ({ ambient, task_type }) => !ambient && task_type !== "local_agent",
      ).length;
    }
    if ((message.type === "assistant" || message.type === "user") && message.parent_tool_use_id === null)
      this.mirror.expect(message.uuid);
    if (this.#listener) return this.#listener.onMessage(message);
    if (this.#backlog) return void this.#backlog.push(message);
    if (message.type !== "system") return;
    if (message.subtype === "task_notification") this.#lastTaskSummary = message.summary;
    if (message.subtype !== "init") return;
    this.#backlog = [message];
    this.binding?.onUnpromptedTurn(this.#lastTaskSummary, this.mirror.lastNotificationId);
  }

  async #nextListener(): Promise<EngineListener> {
    while (!this.#listener) {
      this.#closing.signal.throwIfAborted();
      await new Promise<void>((resolve) => this.#waitingHooks.push(resolve));
    }
    return this.#listener;
  }
}
