import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { MIN_MASKED_LENGTH } from "../../box/egress/mask.js";
import type { Vaulted } from "../../box/environment.js";
import { type HostedTool, textResult } from "../../engine/hosted-tools.js";
import type { RemoteSession } from "../../engine/mcp/remote.js";
import { fetchBy } from "../../network/fetch.js";
import type { OperatorEnv } from "../../network/operator-proxy.js";
import { WayOut } from "../../network/way-out.js";
import { messageOf } from "../../protocol/errors.js";
import type { ToolInput } from "../../protocol/events.js";
import { formsOf, withoutSecrets } from "../redact.js";

const IDLE_MS = 120_000;
/** With these, one request could pass for two. */
const FRAMING = /^(content-length|transfer-encoding|connection|upgrade|expect|te|trailer|proxy-.*)$/;
const MAX_FAULT_LENGTH = 300;

export interface RemoteServer {
  /** No two threads share a session, since a server may keep one's data in it. */
  threadId: string;
  name: string;
  type: "http" | "sse";
  url: string;
  headers: Readonly<Record<string, string>>;
  credential: (Vaulted & { header?: string }) | undefined;
  publicOnly: boolean;
}

interface Held {
  session: Promise<RemoteSession>;
  /** The secrets that it has been sent, any of which the server may repeat. */
  sent: Set<string>;
  calls: number;
  timer: NodeJS.Timeout;
}

const remote = (): Promise<typeof import("../../engine/mcp/remote.js")> => import("../../engine/mcp/remote.js");

function masked<T>({ sent }: Held, value: T): T {
  return withoutSecrets(formsOf([...sent], MIN_MASKED_LENGTH), value);
}

async function faultOf({ name }: RemoteServer, held: Held, error: unknown): Promise<string> {
  const status = (await remote()).statusOf(error);
  if (status === 401 || status === 403) return `The MCP server "${name}" wants another credential (HTTP ${status}).`;
  return `The MCP server "${name}" failed: ${masked(held, messageOf(error)).slice(0, MAX_FAULT_LENGTH)}`;
}

/**
 * The MCP servers that Longrein connects to in the engine's place: those that get a vault's credential, which thus
 * reaches no engine, and a tenant's, whose every connection is checked.
 */
export class RemoteServers {
  readonly #held = new Map<string, Held>();
  /** Apart, so that a tenant is never handed a connection that was made for the operator. */
  readonly #ways: { any: WayOut; publicOnly: WayOut };

  constructor(env: OperatorEnv) {
    this.#ways = { any: new WayOut(env), publicOnly: new WayOut(env) };
  }

  /** Throws an error that is fit to show. */
  async toolsOf(server: RemoteServer): Promise<HostedTool[]> {
    const held = this.#hold(server);
    const { tools } = await held.session.catch(async (error: unknown) => {
      throw new Error(await faultOf(server, held, error));
    });
    return tools.map(({ definition }) => ({
      definition: { ...masked(held, definition), name: `mcp__${server.name}__${definition.name}` },
      call: (input, signal) => this.#call(server, definition.name, input, signal),
    }));
  }

  async close(): Promise<void> {
    await Promise.all([...this.#held].map(([key, held]) => this.#drop(key, held)));
    for (const way of Object.values(this.#ways)) way.close();
  }

  async #call(
    server: RemoteServer,
    name: string,
    input: ToolInput,
    signal: AbortSignal,
    isRetry = false,
  ): Promise<CallToolResult> {
    const held = this.#hold(server);
    held.calls++;
    try {
      const tool = (await held.session).tools.find(({ definition }) => definition.name === name);
      return tool
        ? masked(held, await tool.call(input, signal))
        : textResult(`The server no longer has the tool ${name}.`, true);
    } catch (error) {
      if (signal.aborted) throw error;
      const isLost = (await remote()).isSessionLost(error);
      if (isLost || held.calls === 1) void this.#drop(JSON.stringify(server), held);
      if (isLost && !isRetry) return await this.#call(server, name, input, signal, true);
      return textResult(await faultOf(server, held, error), true);
    } finally {
      held.calls--;
    }
  }

  #hold(server: RemoteServer): Held {
    const key = JSON.stringify(server);
    const known = this.#held.get(key);
    known?.timer.refresh();
    if (known) return known;
    const rest = (): void => void (held.calls > 0 ? held.timer.refresh() : this.#drop(key, held));
    const sent = new Set<string>();
    const held: Held = {
      session: this.#connect(server, sent),
      sent,
      calls: 0,
      timer: setTimeout(rest, IDLE_MS).unref(),
    };
    this.#held.set(key, held);
    held.session.catch(() => this.#drop(key, held));
    return held;
  }

  async #connect(server: RemoteServer, sent: Set<string>): Promise<RemoteSession> {
    const { publicOnly, credential } = server;
    const send = fetchBy(publicOnly ? this.#ways.publicOnly : this.#ways.any, { publicOnly });
    return (await remote()).connectRemote(server.name, server, async (url, init) => {
      const headers = new Headers(init?.headers);
      for (const [name, value] of Object.entries(server.headers)) headers.set(name, value);
      if (credential) {
        const secret = await credential.read();
        if (secret === undefined) throw new Error("its credential has been taken out of its vault");
        sent.add(secret);
        headers.set(credential.header ?? "authorization", credential.header ? secret : `Bearer ${secret}`);
      }
      for (const name of [...headers.keys()]) if (FRAMING.test(name)) headers.delete(name);
      return send(url, { ...init, headers });
    });
  }

  async #drop(key: string, held: Held): Promise<void> {
    if (this.#held.get(key) !== held) return;
    this.#held.delete(key);
    clearTimeout(held.timer);
    await held.session.then((session) => session.close()).catch(() => {});
  }
}
