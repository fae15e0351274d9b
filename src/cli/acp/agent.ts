import { isAbsolute, join } from "node:path";
import { Readable, Writable } from "node:stream";
import {
  type AgentApp,
  type AgentContext,
  agent,
  type InitializeResponse,
  type ListSessionsRequest,
  type ListSessionsResponse,
  type NewSessionRequest,
  ndJsonStream,
  PROTOCOL_VERSION,
  RequestError,
} from "@agentclientprotocol/sdk";
import type { Client } from "../../client/index.js";
import { type ErrorKind, LongreinError, messageOf } from "../../protocol/errors.js";
import { MAX_PAGE_SIZE } from "../../protocol/paging.js";
import type { Thread } from "../../protocol/threads.js";
import { VERSION } from "../../runtime/version.js";
import { realPathSoFar } from "../../util/paths.js";
import { usageError } from "../exit.js";
import { warn } from "../terminal/output.js";
import { type AcpOptions, clientFor } from "./server.js";
import { Session } from "./session.js";
import { aside } from "./updates.js";

type Project = Pick<NewSessionRequest, "cwd"> & Partial<Pick<NewSessionRequest, "mcpServers">>;

const INTRODUCTION: InitializeResponse = {
  protocolVersion: PROTOCOL_VERSION,
  agentInfo: { name: "longrein", title: "Longrein", version: VERSION },
  agentCapabilities: {
    loadSession: true,
    promptCapabilities: { image: true, embeddedContext: true },
    sessionCapabilities: { list: {} },
  },
  authMethods: [],
};

const RPC_CODES: Partial<Record<ErrorKind, number>> = {
  invalid: RequestError.invalidParams().code,
  too_large: RequestError.invalidParams().code,
  not_found: RequestError.resourceNotFound().code,
  unauthenticated: RequestError.authRequired().code,
};

/** Editors show an error's message and little else, so that has to say it all. */
async function explained<T>(work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof LongreinError)) throw error;
    const code = RPC_CODES[error.kind] ?? RequestError.internalError().code;
    throw new RequestError(code, error.message, { code: error.code });
  }
}

/** The sessions of one editor. */
class Sessions {
  hasForms = false;
  readonly #open = new Map<string, Session>();

  constructor(
    private readonly client: Client,
    private readonly options: AcpOptions,
  ) {}

  get(sessionId: string): Session {
    const session = this.#open.get(sessionId);
    if (!session) throw RequestError.sessionNotFound(sessionId);
    return session;
  }

  async create(editor: AgentContext, project: Project): Promise<string> {
    const workingDirectory = await this.#folderFor(project.cwd);
    const thread = await this.client.threads.create({ workingDirectory, agent: this.options.agent });
    this.#greet(await this.#join(editor, thread, project), project);
    return thread.threadId;
  }

  async load(editor: AgentContext, sessionId: string, project: Project): Promise<void> {
    const thread = await this.client.threads.get(sessionId);
    if (thread.workingDirectory !== (await this.#folderFor(project.cwd)))
      throw usageError(`This conversation works in ${thread.workingDirectory}. Open that folder to go on with it.`);
    const session = await this.#join(editor, thread, project);
    await session.replay();
    this.#greet(session, project);
  }

  /** Also the threads that began at other doors. */
  async list({ cwd, cursor }: ListSessionsRequest): Promise<ListSessionsResponse> {
    const folder = cwd ? await this.#folderFor(cwd) : undefined;
    const { items, nextCursor } = await this.client.threads.list({ limit: MAX_PAGE_SIZE, cursor: cursor ?? undefined });
    const sessions = items
      .filter(({ status, workingDirectory }) => status !== "idle" && workingDirectory === (folder ?? workingDirectory))
      .map(({ threadId, workingDirectory, title, updatedAt }) => ({
        sessionId: threadId,
        cwd: cwd ?? workingDirectory,
        title,
        updatedAt,
      }));
    return { sessions, nextCursor };
  }

  close(): void {
    for (const session of this.#open.values()) session.close();
  }

  /** The server's name for the editor's folder. */
  async #folderFor(cwd: string): Promise<string> {
    if (!isAbsolute(cwd)) throw usageError("cwd must be an absolute path.");
    if (this.options.cwd === undefined) return realPathSoFar(cwd);
    // A tenant is told that its root is ".", and its folders are relative to that.
    const root = isAbsolute(this.options.cwd) ? "" : (await this.client.info()).workspacesRoot;
    return join(root, this.options.cwd, ".");
  }

  async #join(editor: AgentContext, thread: Thread, { cwd: folder }: Project): Promise<Session> {
    const summary = (await this.client.agents.list()).items.find(({ name }) => name === thread.agent);
    const session = new Session(this.client, thread, summary, { editor, folder, hasForms: this.hasForms });
    this.#open.get(thread.threadId)?.close();
    this.#open.set(thread.threadId, session);
    return session;
  }

  /** It waits for the server first, and so follows the answer that tells the editor of the session. */
  #greet(session: Session, { mcpServers = [] }: Project): void {
    const names = mcpServers.map(({ name }) => name).join(", ");
    const unused = aside(`The editor's MCP servers (${names}) are not used. Give them to the agent in longrein.yaml.`);
    session
      .offerCommands()
      .then(() => (names ? session.send(unused) : undefined))
      .catch((error: unknown) => warn(`The commands could not be listed: ${messageOf(error)}`));
  }
}

function agentFor(sessions: Sessions): AgentApp {
  return agent({ name: "longrein" })
    .onRequest("initialize", ({ params }) => {
      sessions.hasForms = Boolean(params.clientCapabilities?.elicitation?.form);
      return INTRODUCTION;
    })
    .onRequest("session/new", ({ client, params }) =>
      explained(async () => {
        const sessionId = await sessions.create(client, params);
        return { sessionId, ...sessions.get(sessionId).choices };
      }),
    )
    .onRequest("session/load", ({ client, params }) =>
      explained(async () => {
        await sessions.load(client, params.sessionId, params);
        return sessions.get(params.sessionId).choices;
      }),
    )
    .onRequest("session/list", ({ params }) => explained(() => sessions.list(params)))
    .onRequest("session/set_mode", ({ params }) =>
      explained(() => sessions.get(params.sessionId).choose("mode", params.modeId)),
    )
    .onRequest("session/set_config_option", ({ params: { sessionId, configId, value } }) =>
      explained(async () => {
        await sessions.get(sessionId).choose(configId, value);
        return { configOptions: sessions.get(sessionId).choices.configOptions };
      }),
    )
    .onRequest("session/prompt", ({ params }) =>
      explained(async () => ({ stopReason: await sessions.get(params.sessionId).prompt(params.prompt) })),
    )
    .onNotification("session/cancel", ({ params }) => sessions.get(params.sessionId).cancel());
}

/** Serves until the editor closes the pipe. Its runs go on without it. */
export async function serveEditor(options: AcpOptions): Promise<void> {
  const sessions = new Sessions(clientFor(options), options);
  const stdio = ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin));
  await agentFor(sessions).connect(stdio).closed;
  sessions.close();
}
