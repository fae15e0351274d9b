import { getEventListeners } from "node:events";
import { describe, expect, it, vi } from "vitest";
import { ask, collect, connectClient, resultOf } from "../../test/support/engine.js";
import { MemoryTransport } from "../testing/index.js";
import { ClaudeAgentClient, CliConnectionError, MessageParseError, ProcessError, query } from "./index.js";

async function connected(script = (prompt) => `echo ${prompt}`, options = {}) {
  const transport = new MemoryTransport(script);
  return { transport, client: await connectClient({ ...options, transport }) };
}

const calls = (client, options?) => [
  () => client.query("hello", options),
  () => client.receiveMessages(options).next(),
  () => client.receiveResponse(options).next(),
  () => client.interrupt(options),
  () => client.setPermissionMode("plan", options),
  () => client.setModel("haiku", options),
  () => client.rewindFiles("id", options),
  () => client.getServerInfo(options),
  () => client.getContextUsage(options),
  () => client.mcpServerStatus(options),
  () => client.applyFlagSettings({}, options),
  () => client.getTaskOutput("id", options),
  () => client.stopTask("id", options),
];

describe("ClaudeAgentClient", () => {
  it("rejects every call before connect and after disposal", async () => {
    const transport = new MemoryTransport();
    const client = new ClaudeAgentClient({ transport });
    for (const call of calls(client)) await expect(call()).rejects.toBeInstanceOf(CliConnectionError);
    await client.connect();
    await client[Symbol.asyncDispose]();
    expect(transport.closed).toBe(true);
    for (const call of calls(client)) await expect(call()).rejects.toBeInstanceOf(CliConnectionError);
  });

  it("sends nothing for a call whose signal is aborted, and leaves no listener on one that is not", async () => {
    const { client, transport } = await connected();
    const signal = AbortSignal.abort(new Error("stop"));
    for (const call of [...calls(client, signal), ...calls(client, { signal })]) {
      await expect(call()).rejects.toBe(signal.reason);
    }
    expect(transport.written).toHaveLength(1);

    const live = new AbortController().signal;
    await client.query("hello", live);
    await collect(client.receiveResponse(live));
    expect(getEventListeners(live, "abort")).toEqual([]);
  });

  it("loses no message when a loop is left or aborted", async () => {
    const { client } = await connected();
    const controller = new AbortController();
    const aborted = collect(client.receiveResponse(controller.signal));
    await client.getServerInfo();
    controller.abort();
    await expect(aborted).rejects.toMatchObject({ name: "AbortError" });

    await client.query("hello");
    for await (const message of client.receiveResponse()) {
      expect(message.type).toBe("assistant");
      break;
    }
    expect(await collect(client.receiveResponse())).toMatchObject([{ type: "result" }]);
  });

  it("gives overlapping callers one engine, and a whole response each", async () => {
    const transport = new MemoryTransport((prompt) => `echo ${prompt}`);
    const connect = vi.spyOn(transport, "connect");
    const client = new ClaudeAgentClient({ transport });
    await Promise.all([client.connect(), client.connect()]);
    const prompts = Array.from({ length: 30 }, (_, index) => String(index));
    const results = await Promise.all(prompts.map((prompt) => ask(client, prompt)));
    await Promise.all([client.disconnect(), client.disconnect()]);
    expect(results.map(({ result }) => result)).toEqual(prompts.map((prompt) => `echo ${prompt}`));
    expect(connect).toHaveBeenCalledOnce();
  });

  it("releases waiting readers on disconnect", async () => {
    const { client } = await connected();
    const all = collect(client.receiveMessages());
    const response = collect(client.receiveResponse()).catch((thrown) => thrown);
    await client.disconnect();
    expect(await all).toEqual([]);
    expect(await response).toBeInstanceOf(CliConnectionError);
  });

  it.each(["abort", "disconnect"])("can %s while the transport never finishes connecting", async (how) => {
    const transport = new MemoryTransport();
    transport.connect = () => new Promise(() => {});
    const client = new ClaudeAgentClient({ transport });
    const controller = new AbortController();
    const connecting = client.connect(controller.signal).catch((thrown) => thrown);
    if (how === "abort") controller.abort();
    else await client.disconnect();
    expect((await connecting).name).toBe(how === "abort" ? "AbortError" : "CliConnectionError");
    expect(transport.closed).toBe(true);
  });

  it("delivers what arrived before a failure, unknown types included, and then the failure", async () => {
    const { client, transport } = await connected();
    const failure = new ProcessError("gone", { exitCode: 9 });
    transport.emit({ type: "from_the_future" }, "answer");
    transport.end(failure);
    const types = (await collect(client.receiveResponse())).map(({ type }) => type);
    expect(types).toEqual(["from_the_future", "assistant", "result"]);
    await expect(collect(client.receiveResponse())).rejects.toBe(failure);
  });

  it("rejects a pending request with the cause when a write fails", async () => {
    const { client, transport } = await connected();
    const cause = new Error("cable cut");
    transport.write = () => Promise.reject(cause);
    await expect(client.interrupt()).rejects.toMatchObject({ name: "CliConnectionError", cause });
  });

  it("rejects the prompt that could not be written", async () => {
    const { client, transport } = await connected();
    transport.write = () => Promise.reject(new Error("cable cut"));
    await expect(client.query("hello")).rejects.toThrow("cable cut");
  });

  it("rejects a stream of prompts that is waiting for its next one when the engine fails", async () => {
    const { client, transport } = await connected();
    async function* prompts() {
      yield "one";
      transport.end(new ProcessError("It died."));
      await new Promise(() => {});
    }
    await expect(client.query(prompts())).rejects.toThrow(ProcessError);
  });

  it("refuses a malformed prompt and carries on", async () => {
    const { client } = await connected();
    await expect(client.query({ type: "control_request" })).rejects.toBeInstanceOf(MessageParseError);
    await expect(client.query(undefined)).rejects.toBeInstanceOf(MessageParseError);
    await expect(client.query({ type: "user", message: { content: "x" }, size: 1n })).rejects.toThrow(/BigInt/);
    expect(await ask(client, "fine")).toMatchObject({ result: "echo fine" });
  });

  it("lets a test play the engine's side of canUseTool, and see the launch", async () => {
    const { transport } = await connected([], {
      canUseTool: async (name) => ({ behavior: "deny", message: `no ${name}` }),
      maxTurns: 3,
      mcpServers: { remote: { command: "server" } },
    });
    const answer = await transport.request({ subtype: "can_use_tool", tool_name: "Bash", input: {}, tool_use_id: "1" });
    expect(answer).toMatchObject({ behavior: "deny", message: "no Bash" });
    expect(transport.launch.args).toContain("--max-turns=3");
  });
});

describe("query", () => {
  it("plays a list of answers, one for each prompt", async () => {
    const transport = new MemoryTransport(["first", { type: "system", subtype: "status" }, "second", "unused"]);
    async function* prompt() {
      yield* ["a", "b"];
    }
    const messages = await collect(query({ prompt: prompt(), options: { transport } }));
    expect(messages).toHaveLength(5);
    expect(resultOf(messages).result).toBe("second");
    expect(transport).toMatchObject({ prompts: ["a", "b"], closed: true });
  });

  it("takes a transport that only replays messages and never answers the handshake", async () => {
    const result = { type: "result", subtype: "success", is_error: false, session_id: "s", result: "replayed" };
    const transport = {
      connect: async () => {},
      write: async () => {},
      close: async () => {},
      async *readMessages() {
        yield result;
      },
    };
    expect(await collect(query({ prompt: "hello", options: { transport } }))).toEqual([result]);
  });

  it("closes the transport when the loop is left", async () => {
    const transport = new MemoryTransport([{ type: "system", subtype: "init" }]);
    for await (const _ of query({ prompt: "hello", options: { transport } })) break;
    expect(transport.closed).toBe(true);
  });

  it("throws what the stream of prompts threw", async () => {
    const failure = new Error("no more input");
    async function* prompt() {
      yield "a";
      throw failure;
    }
    await expect(collect(query({ prompt: prompt(), options: { transport: new MemoryTransport() } }))).rejects.toBe(
      failure,
    );
  });

  it("throws when the transport ends before the result", async () => {
    const transport = new MemoryTransport(() => {
      transport.end();
      return [];
    });
    await expect(collect(query({ prompt: "hello", options: { transport } }))).rejects.toBeInstanceOf(
      CliConnectionError,
    );
  });
});
