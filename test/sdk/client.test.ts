import { randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import {
  ClaudeAgentClient,
  ClaudeAgentError,
  CliConnectionError,
  ProcessError,
  type SessionStore,
  type SessionStoreEntry,
} from "../../src/sdk/index.js";
import { ask, cleanEnv, collect, connectClient, engineSetup, resultOf, startEngine } from "../support/engine.js";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

function slowStore() {
  const entries: SessionStoreEntry[] = [];
  const store: SessionStore = {
    async append(_key, batch) {
      await sleep(100);
      entries.push(...batch);
    },
    load: async () => (entries.length > 0 ? entries : null),
  };
  return { store, saved: () => JSON.stringify(entries) };
}

describe("ClaudeAgentClient on the real engine", () => {
  it("connects without a prompt, then holds a conversation in every form of prompt", async () => {
    const { client, model } = await startEngine(({ prompt }) => `echo ${prompt}`);
    expect(client.pid).toBeGreaterThan(0);
    expect((await client.getServerInfo()).models.length).toBeGreaterThan(0);
    expect(model.requests).toEqual([]);

    expect(await ask(client, "one")).toMatchObject({ result: "echo one" });
    const uuid = randomUUID();
    const content = [
      { type: "image", source: { type: "base64", media_type: "image/png", data: PIXEL } },
      { type: "text", text: "two" },
    ];
    const second = await ask(client, {
      type: "user",
      uuid,
      message: { role: "user", content },
      parent_tool_use_id: null,
    });
    expect(second).toMatchObject({ user_message_uuid: uuid });
    expect(JSON.stringify(model.requests[1].body)).toContain("image/png");
    const stream = (async function* () {
      yield "three";
    })();
    expect(await ask(client, stream)).toMatchObject({ result: "echo three" });
    expect(model.requests[2].text).toContain("echo one");
    expect((await client.getContextUsage()).maxTokens).toBeGreaterThan(0);
    expect((await ask(client, "")).type).toBe("result");
  });

  it("stays usable after an error result, an interrupt and a refused request", async () => {
    const { client, model } = await startEngine([{ error: { status: 400 } }]);
    expect((await ask(client, "fail")).is_error).toBe(true);

    model.push({ hang: true }, "still here");
    await client.query("wait");
    await model.waitForRequest(({ prompt }) => prompt === "wait");
    await client.interrupt();
    expect(resultOf(await collect(client.receiveResponse())).subtype).toBe("error_during_execution");

    await expect(client.setPermissionMode("nonsense")).rejects.toBeInstanceOf(ClaudeAgentError);
    expect(await ask(client, "again")).toMatchObject({ result: "still here" });
  });

  it("changes the model, the mode and settings, and rewinds files", async () => {
    const { client, model, cwd } = await startEngine([], { enableFileCheckpointing: true });
    const file = join(cwd, "note.txt");
    const write = { toolCalls: [{ name: "Write", input: { file_path: file, content: "hello" } }] };
    model.push(write, "refused", write, "written", write, "refused again");
    await ask(client, "write");
    expect(existsSync(file)).toBe(false);

    await Promise.all([client.setModel("claude-haiku-4-5"), client.setPermissionMode("acceptEdits")]);
    const uuid = randomUUID();
    await ask(client, { type: "user", uuid, message: { role: "user", content: "now" }, parent_tool_use_id: null });
    expect(model.requests.at(-1).model).toContain("haiku");
    expect(await client.rewindFiles(uuid, { dryRun: true })).toMatchObject({ canRewind: true });
    expect(readFileSync(file, "utf8")).toBe("hello");
    await client.rewindFiles(uuid);
    expect(existsSync(file)).toBe(false);

    await client.applyFlagSettings({ permissions: { deny: ["Write"] } });
    await ask(client, "once more");
    expect(model.requests.at(-1).toolResults).toMatchObject([{ isError: true }]);
    expect(existsSync(file)).toBe(false);
  });

  it("reads and stops a background command", async () => {
    const input = { command: "echo begun; sleep 60", run_in_background: true };
    const { client } = await startEngine(({ turn }) => (turn === 0 ? { toolCalls: [{ name: "Bash", input }] } : "ok"), {
      allowedTools: ["Bash"],
    });
    await client.query("go");
    const { task_id } = (await collect(client.receiveResponse())).find(({ subtype }) => subtype === "task_started");
    await expect.poll(() => client.getTaskOutput(task_id), { timeout: 20_000 }).toMatchObject({ output: "begun\n" });

    await client.stopTask(task_id);
    for await (const message of client.receiveMessages()) {
      if (message.subtype === "task_notification") return expect(message).toMatchObject({ task_id, status: "stopped" });
    }
    expect.unreachable();
  });

  it("names the signal when the engine is killed, to readers and to later calls", async () => {
    const { client, model } = await startEngine([{ hang: true }, "back"]);
    await client.query("wait");
    await model.waitForRequest();
    process.kill(client.pid, "SIGKILL");

    const error = await collect(client.receiveMessages()).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(ProcessError);
    if (process.platform !== "win32") expect(error.signal).toBe("SIGKILL");
    await expect(client.query("more")).rejects.toBe(error);
    await expect(client.interrupt()).rejects.toBe(error);

    await client.connect();
    expect(await ask(client, "hello")).toMatchObject({ result: "back" });
  });

  it("has stored everything when disconnect returns, and resumes from the store in another home", async () => {
    const { store, saved } = slowStore();
    const { client, model, options } = await startEngine(["first answer", { hang: true }, "later"], {
      sessionStore: store,
      env: { CLAUDE_CONFIG_DIR: undefined },
    });
    const { session_id } = await ask(client, "first prompt");
    await client.query("unanswered prompt");
    await model.waitForRequest(2);
    await client.disconnect();
    expect(saved()).toContain("unanswered prompt");
    await expect(client.query("late")).rejects.toBeInstanceOf(CliConnectionError);

    const resumed = await connectClient({ ...options, env: cleanEnv(model.env), resume: session_id });
    expect(model.requests).toHaveLength(2);
    await ask(resumed, "go on");
    expect(model.requests[2].text).toContain("first answer");
  });

  it("delivers what a resumed engine does with a deferred call, with no prompt", async () => {
    const decide = (permissionDecision) => ({
      PreToolUse: [
        { hooks: [async () => ({ hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision } })] },
      ],
    });
    const { client, model, options } = await startEngine(
      [{ toolCalls: [{ name: "Bash", input: { command: "echo ran" } }] }, "done"],
      { sessionStore: slowStore().store, hooks: decide("defer") },
    );
    const deferred = await ask(client, "go");
    expect(deferred.terminal_reason).toBe("tool_deferred");
    await client.disconnect();

    const resumed = await connectClient({ ...options, resume: deferred.session_id, hooks: decide("allow") });
    expect(resultOf(await collect(resumed.receiveResponse()))).toMatchObject({ result: "done" });
    expect(model.requests[1].toolResults).toMatchObject([{ text: "ran" }]);
  });

  it("says so when the session to resume does not exist", async () => {
    const { options } = await engineSetup([], { resume: randomUUID() });
    const error = await new ClaudeAgentClient(options).connect().catch((thrown) => thrown);
    expect(error).toBeInstanceOf(ProcessError);
    expect(error.message).toMatch(/No conversation found/);
  });
});
