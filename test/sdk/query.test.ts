import { type ChildProcess, spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { describe, expect, it, vi } from "vitest";
import { z } from "zod";
import { createSdkMcpServer, ProcessError, query, SubprocessTransport, tool } from "../../src/sdk/index.js";
import { ask, collect, engineSetup, resultOf, startEngine } from "../support/engine.js";
import { scratchFolder } from "../support/scratch.js";

const isRunning = (pid) => {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
};

describe("query on the real engine", () => {
  it("answers a stream of prompts through a transport with only the four required methods", async () => {
    const { options, model } = await engineSetup(({ prompt }) => `echo ${prompt}`);
    const inner = new SubprocessTransport();
    const results = new EventEmitter();
    const firstResult = once(results, "result");
    const transport = {
      connect: (launch) => inner.connect(launch),
      async *readMessages() {
        for await (const message of inner.readMessages()) {
          yield message;
          results.emit(message.type);
        }
      },
      // The second prompt is still on its way when the first is answered.
      write: async (line) => {
        if (line.includes('"two"')) await firstResult;
        await inner.write(line);
      },
      close: () => inner.close(),
    };
    async function* prompt() {
      yield "one";
      await model.waitForRequest(1);
      yield "two";
    }
    const messages = await collect(query({ prompt: prompt(), options: { ...options, transport } }));
    expect(messages.filter(({ type }) => type === "result")).toMatchObject([
      { result: "echo one" },
      { result: "echo two" },
    ]);
  });

  it("yields an error result, and then throws ProcessError that repeats it", async () => {
    const { options } = await engineSetup(() => ({ toolCalls: [{ name: "Read", input: { file_path: "x" } }] }));
    const seen = [];
    const error = await (async () => {
      for await (const message of query({ prompt: "go", options: { ...options, maxTurns: 1 } })) seen.push(message);
    })().catch((thrown) => thrown);
    expect(resultOf(seen).subtype).toBe("error_max_turns");
    expect(error).toBeInstanceOf(ProcessError);
    expect(error.message).toMatch(/maximum number of turns/);
  });

  it("ends the engine on abort, also one from a custom spawner", async () => {
    let child: ChildProcess;
    const { options, model } = await engineSetup([{ hang: true }], {
      spawnClaudeCodeProcess: ({ command, args, cwd, env }) => {
        child = spawn(command, args, { cwd, env });
        return child;
      },
    });
    const abortController = new AbortController();
    const outcome = collect(query({ prompt: "go", options: { ...options, abortController } })).catch(
      (thrown) => thrown,
    );
    await model.waitForRequest();
    abortController.abort();
    expect(await outcome).toBe(abortController.signal.reason);
    expect(isRunning(child.pid)).toBe(false);
  });

  it("starts the servers of an mcpServers file, with its variables filled in", async () => {
    const server = `require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
      const { id, params } = JSON.parse(line);
      const serverInfo = { name: process.env.GREETING, version: "1" };
      const result = { protocolVersion: params?.protocolVersion, capabilities: {}, serverInfo };
      if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
    });`;
    const mcpServers = { mine: { command: process.execPath, args: ["server.cjs"], env: { GREETING: `\${WORD}` } } };
    const cwd = scratchFolder({ "server.cjs": server, "mcp.json": JSON.stringify({ mcpServers }) });
    const { client } = await startEngine([], { cwd, mcpServers: "mcp.json", env: { WORD: "hello" } });
    await expect
      .poll(() => client.mcpServerStatus(), { timeout: 20_000 })
      .toMatchObject([{ name: "mine", status: "connected", serverInfo: { name: "hello" } }]);
  });

  it("gives each of several clients its own result from one in-process server", async () => {
    const names = ["a", "b", "c"];
    const arrived = new Set();
    const greet = tool("greet", "Greets.", { name: z.string() }, async ({ name }) => {
      arrived.add(name);
      await vi.waitUntil(() => arrived.size === names.length, 60_000);
      return { content: [{ type: "text", text: `hello ${name}` }] };
    });
    const options = { mcpServers: { s: createSdkMcpServer({ name: "s", tools: [greet] }) }, allowedTools: ["mcp__s"] };
    const script = ({ prompt, toolResults }) =>
      toolResults[0]?.text ?? { toolCalls: [{ name: "mcp__s__greet", input: { name: prompt } }] };
    const results = await Promise.all(
      names.map(async (name) => ask((await startEngine(script, options)).client, name)),
    );
    expect(results.map(({ result }) => result)).toEqual(["hello a", "hello b", "hello c"]);
  });
});
