import { resolve } from "node:path";
import { type Client, type ClientOptions, createClient } from "../client/index.js";
import { fetchBy } from "../network/fetch.js";
import { WayOut } from "../network/way-out.js";
import type { LongreinApi } from "../protocol/api.js";
import { LongreinError } from "../protocol/errors.js";
import type { Info } from "../protocol/overview.js";
import type { Core, CoreOptions } from "../runtime/core.js";
import { hasModelCredentials, loadSettings, type Settings } from "../runtime/settings/index.js";
import { findServer } from "../server/discovery.js";
import { keepAlive } from "../util/keep-alive.js";
import { isFolder, isInside, realPathSoFar } from "../util/paths.js";
import { readDemoPlaces } from "./demo/places.js";
import { usageError } from "./exit.js";
import type { Whereabouts } from "./server-option.js";
import { requireModel } from "./settings.js";
import { note, reportError, warn } from "./terminal/output.js";

/** The runtime that a command works with: a running server's, or one inside this process. */
export interface CommandRuntime {
  api: LongreinApi;
  /** Set when a server does the work. */
  client?: Client;
  /** Set when this process does. */
  core?: Core;
  /** What this command read. A server has settings of its own. */
  settings: Settings;
  close(): Promise<void>;
}

export interface WorkRuntime extends CommandRuntime {
  /** Absolute. */
  folder: string;
}

export interface WorkOptions {
  cwd?: string | undefined;
  /** A thread to continue, which brings its own folder. */
  thread?: string | undefined;
  config?: string | undefined;
  /** The address of the server that is to do the work, wherever it is. */
  server?: string | undefined;
}

interface ServerRuntime extends CommandRuntime {
  url: string;
  info: Info;
}

let toldOfDemo = false;

/** For commands that only read or answer, and so start no engine. It takes a `worker` to end a dead process's run. */
export async function withRecords<T>(
  config: string | undefined,
  use: (connection: CommandRuntime) => Promise<T>,
  { worker = false }: Pick<CoreOptions, "worker"> = {},
): Promise<T> {
  const settings = loadSettings({ config });
  const connection = (await connectToServer(settings)) ?? (await embed(settings, { worker, longLived: false }));
  try {
    return await use(connection);
  } finally {
    await connection.close();
  }
}

/** `withRecords`, for a command that also takes `--server`. */
export async function withRecordsAt<T>(
  { config, server }: Whereabouts,
  use: (connection: CommandRuntime) => Promise<T>,
): Promise<T> {
  if (server === undefined) return withRecords(config, use);
  const connection = await connectByAddress(server);
  return use(connection).finally(connection.close);
}

/** For commands that change a thread's workspace and start no engine, from whichever folder they are run. */
export async function withWorkspaceOf<T>(
  threadId: string,
  where: Whereabouts,
  use: (connection: CommandRuntime) => Promise<T>,
): Promise<T> {
  if (where.server !== undefined) return withRecordsAt(where, use);
  const { config } = where;
  const folder = await folderOfThread(threadId, undefined, config);
  const settings = loadSettings({ config }, isFolder(folder) ? folder : undefined);
  const server = await connectToServer(settings);
  const isServed = server !== undefined && isInside(server.info.workspacesRoot, folder);
  const connection = isServed ? server : await embed(settings, { worker: false, longLived: false });
  return use(connection).finally(connection.close);
}

/** For commands that start runs: the running server where it serves the folder, and otherwise an embedded runtime. */
export async function connectForWork({ cwd, thread, config, server: url }: WorkOptions): Promise<WorkRuntime> {
  if (url !== undefined) return workByAddress(url, cwd, thread);
  const folder = thread === undefined ? locateFolder(cwd) : await folderOfThread(thread, cwd, config);
  const settings = loadSettings({ config }, isFolder(folder) ? folder : undefined);
  const canEmbed = hasModelCredentials(settings.model);
  // A server would put its own policy in the place of the one that --config asks for.
  const server = config !== undefined && canEmbed ? undefined : await connectToServer(settings);
  if (server) {
    const { workspacesRoot, demo } = server.info;
    if (config !== undefined) warn(`The server at ${server.url} does the work, with its own settings.`);
    if (isInside(workspacesRoot, realPathSoFar(folder))) return { ...server, folder };
    if (demo && !canEmbed && cwd === undefined && thread === undefined)
      return { ...server, folder: demo.workingDirectory };
    if (!canEmbed) {
      const outside = `${folder} is outside ${workspacesRoot}, where the server at ${server.url} works.`;
      throw usageError(`${outside} Choose a folder under it with --cwd, or set ANTHROPIC_API_KEY to work without it.`);
    }
  }
  requireModel(settings);
  for (const warning of settings.warnings) warn(warning);
  return { ...(await embed(settings, { longLived: false })), folder };
}

/** `cwd` is a folder of this machine if that is under the server's root, and is otherwise the server's to find. */
async function workByAddress(url: string, cwd: string | undefined, thread: string | undefined): Promise<WorkRuntime> {
  const server = await connectByAddress(url);
  const { workspacesRoot } = server.info;
  const here = realPathSoFar(cwd ?? ".");
  const folder = isInside(workspacesRoot, here) && isFolder(here) ? here : cwd;
  if (folder !== undefined || thread !== undefined) return { ...server, folder: folder ?? here };
  await server.close();
  throw usageError(`The server works on its own files, under ${workspacesRoot}. Name a folder there with --cwd.`);
}

async function connectByAddress(url: string): Promise<ServerRuntime> {
  const settings = loadSettings({});
  // The home's own token goes only to the home's own server.
  const own = settings.token ? undefined : await findServer(settings);
  const token = settings.token ?? (own && new URL(own.url).href === url ? own.token : undefined);
  const wayOut = new WayOut(settings.env);
  const close = async (): Promise<void> => wayOut.close();
  try {
    const request = fetchBy(wayOut);
    const api = clientOf(url, token, (address, init) => request(String(address), init));
    return { api, client: api, settings, url, info: await api.info(), close };
  } catch (error) {
    await close();
    if (!(error instanceof LongreinError && error.kind === "unauthenticated")) throw error;
    throw usageError(
      `The server at ${url} ${token ? "refused the token" : "needs a token"}. Put one of its tokens in LONGREIN_TOKEN.`,
    );
  }
}

function clientOf(url: string, token: string | undefined, fetch?: ClientOptions["fetch"]): Client {
  let lost = false;
  return createClient({
    baseUrl: url,
    token,
    fetch,
    onConnection(state): void {
      if (state === "reconnecting" && !lost) warn(`Lost the server at ${url}. Waiting for it to come back.`);
      lost = state === "reconnecting";
    },
  });
}

/** The running server of this home. With no model to run anything else, a running demo stands in for it. */
async function connectToServer(settings: Settings): Promise<ServerRuntime | undefined> {
  const demo = hasModelCredentials(settings.model) ? undefined : readDemoPlaces(settings.home);
  const found = (await findServer(settings)) ?? (demo && (await findServer({ ...settings, home: demo.home })));
  if (!found) return undefined;
  const api = clientOf(found.url, found.token);
  const info = await api.info();
  if (info.demo && !toldOfDemo) note(`Using the demo at ${found.url}, whose model is scripted.`);
  toldOfDemo = true;
  return { api, client: api, settings, info, url: found.url, close: async (): Promise<void> => {} };
}

async function embed(settings: Settings, options: CoreOptions): Promise<CommandRuntime> {
  const [{ openCore }, { ADMIN }] = await Promise.all([
    import("../runtime/open-core.js"),
    import("../runtime/actor.js"),
  ]);
  const core = await openCore(settings, { ...options, onError: reportError });
  const letExit = keepAlive();
  return { api: core.as(ADMIN), core, settings, close: (): Promise<void> => core.close().finally(letExit) };
}

/** `--cwd` is relative to the current folder or, failing that, to WORKSPACES_ROOT, as over HTTP. */
function locateFolder(cwd = "."): string {
  const folder = [resolve(cwd), resolve(process.env.WORKSPACES_ROOT ?? "", cwd)].find(isFolder);
  if (folder) return folder;
  throw usageError(`There is no folder at ${resolve(cwd)}. Create it, or correct --cwd.`);
}

async function folderOfThread(threadId: string, cwd: string | undefined, config: string | undefined): Promise<string> {
  const { workingDirectory } = await withRecords(config, ({ api }) => api.threads.get(threadId));
  if (cwd === undefined || realPathSoFar(locateFolder(cwd)) === workingDirectory) return workingDirectory;
  throw usageError(`Thread ${threadId} works in ${workingDirectory}. Leave out --cwd, or start a new thread.`);
}
