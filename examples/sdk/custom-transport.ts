// The engine behind a local socket. The first line on the socket says how to start it.
import { once } from "node:events";
import { createConnection, createServer, type Socket } from "node:net";
import { basename, join } from "node:path";
import { createInterface } from "node:readline";
import { CliConnectionError, type EngineLaunch, query, SubprocessTransport, type Transport } from "longrein/sdk";
import { print, setUp } from "./setup.js";

class SocketTransport implements Transport {
  #socket: Socket | undefined;

  constructor(private readonly path: string) {}

  async connect(launch?: EngineLaunch): Promise<void> {
    this.#socket = createConnection(this.path);
    await once(this.#socket, "connect");
    await this.write(`${JSON.stringify(launch)}\n`);
  }

  async *readMessages(): AsyncGenerator<unknown> {
    if (!this.#socket) throw new CliConnectionError("Call connect() first.");
    for await (const line of createInterface({ input: this.#socket })) yield JSON.parse(line);
  }

  async write(line: string): Promise<void> {
    this.#socket?.write(line);
  }

  async endInput(): Promise<void> {
    this.#socket?.end();
  }

  async close(): Promise<void> {
    this.#socket?.destroy();
  }
}

async function serveEngine(socket: Socket): Promise<void> {
  const engine = new SubprocessTransport();
  const lines = createInterface({ input: socket })[Symbol.asyncIterator]();
  const forwardInput = async (): Promise<void> => {
    for await (const line of lines) await engine.write(`${line}\n`);
    await engine.endInput();
  };
  try {
    await engine.connect(JSON.parse((await lines.next()).value));
    forwardInput().catch(() => engine.close());
    for await (const message of engine.readMessages()) socket.write(`${JSON.stringify(message)}\n`);
  } finally {
    socket.end();
    await engine.close();
  }
}

await using example = await setUp(["Hello from the other side."]);
// Whoever reaches this socket can run programs as you. On Linux and macOS its folder lets nobody else in.
const path = process.platform === "win32" ? `\\\\.\\pipe\\${basename(example.cwd)}` : join(example.cwd, "engine.sock");
const server = createServer({ allowHalfOpen: true }, (socket) => serveEngine(socket).catch(console.error));
await once(server.listen(path), "listening");

await print(query({ prompt: "Say hello.", options: { ...example.options, transport: new SocketTransport(path) } }));
server.close();
