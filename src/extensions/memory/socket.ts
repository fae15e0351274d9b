import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { join } from "node:path";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { scratchRoot } from "../../box/scratch-root.js";
import { ToolHost } from "../../engine/tool-host.js";
import type { MemoryOwner } from "../../protocol/memories.js";
import type { Store } from "../../store/store.js";
import { memoryTools } from "./tools.js";

const KEY_LENGTH = 48;
const KEY_WAIT_MS = 10_000;

/**
 * Where a memory subprocess reaches the runtime, so that it needs no token, database or home. A connection begins with
 * a key and goes on as MCP, with the four tools of the one agent and user that the key stands for.
 */
export class MemorySocket {
  // Only this user of the machine can open it, and no sandbox can see it.
  readonly #folder = mkdtempSync(join(scratchRoot(), `${process.pid}-`));
  readonly #path = join(process.platform === "win32" ? "\\\\?\\pipe" : "", this.#folder, "memory");
  readonly #keys = new Map<string, string>();
  readonly #owners = new Map<string, MemoryOwner>();
  readonly #connections = new Set<Socket>();
  readonly #server = createServer((socket) => void this.#serve(socket).catch(() => socket.destroy()));

  private constructor(private readonly store: Store) {}

  static async open(store: Store, closed: AbortSignal): Promise<MemorySocket> {
    const socket = new MemorySocket(store);
    try {
      await once(socket.#server.listen(socket.#path).unref(), "listening");
      closed.throwIfAborted();
    } catch (error) {
      socket.#close();
      throw error;
    }
    closed.addEventListener("abort", () => socket.#close());
    return socket;
  }

  /** The variables for `longrein mcp memory`. They stay the same for an owner, so that a warm engine can be reused. */
  envFor(owner: MemoryOwner): Record<string, string> {
    const name = JSON.stringify([owner.agent, owner.userId, owner.tenant]);
    const key = this.#keys.get(name) ?? randomBytes(KEY_LENGTH / 2).toString("hex");
    this.#keys.set(name, key);
    this.#owners.set(key, owner);
    return { LONGREIN_MEMORY_SOCKET: this.#path, LONGREIN_MEMORY_KEY: key };
  }

  async #serve(socket: Socket): Promise<void> {
    this.#connections.add(socket);
    socket.on("close", () => this.#connections.delete(socket)).on("error", () => socket.destroy());
    const owner = this.#owners.get(await readKey(socket));
    if (!owner) return void socket.destroy();
    await new ToolHost(memoryTools(this.store, owner)).server.connect(new StdioServerTransport(socket, socket));
    socket.resume();
  }

  #close(): void {
    this.#server.close();
    for (const socket of this.#connections) socket.destroy();
    rmSync(this.#folder, { recursive: true, force: true });
  }
}

/** Leaves what follows the key unread. Empty if none comes in time. */
function readKey(socket: Socket): Promise<string> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, KEY_WAIT_MS, "").unref();
    socket.on("readable", function read(): void {
      const key: Buffer | null = socket.read(KEY_LENGTH);
      if (key === null) return;
      socket.off("readable", read);
      clearTimeout(timer);
      resolve(key.toString());
    });
  });
}
