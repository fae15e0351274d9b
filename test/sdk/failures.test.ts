import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import {
  ClaudeAgentClient,
  ClaudeAgentError,
  CliConnectionError,
  CliNotFoundError,
  JsonDecodeError,
  MessageParseError,
  ProcessError,
  query,
  SubprocessTransport,
} from "../../src/sdk/index.js";
import { collect } from "../support/engine.js";
import { scratchFolder } from "../support/scratch.js";

const STAY = "setTimeout(() => {}, 60_000);";

/** Options for a program that stands where the engine should, and misbehaves. */
const brokenEngine = (source: string) => ({
  cliPath: join(scratchFolder({ "engine.cjs": source }), "engine.cjs"),
  inheritEnv: false,
});

/** The error, which connect() and query() must agree on. */
async function failureOf(options) {
  const [fromClient, fromQuery] = await Promise.all([
    new ClaudeAgentClient(options).connect().catch((thrown) => thrown),
    collect(query({ prompt: "hello", options })).catch((thrown) => thrown),
  ]);
  expect(fromClient).toBeInstanceOf(ClaudeAgentError);
  expect(fromQuery).toMatchObject({ name: fromClient.name, message: fromClient.message });
  return fromClient;
}

describe("a failure to start", () => {
  it.each(["missing", ".", "no-such-program-on-path"])("cliPath %s never falls back", async (name) => {
    const cliPath = name.includes("-") ? name : join(scratchFolder(), name);
    const error = await failureOf({ cliPath });
    expect(error).toBeInstanceOf(CliNotFoundError);
    expect(error.cliPath).toBe(cliPath);
  });

  it.each(["missing", "file"])("blames the folder, not the engine, when cwd is %s", async (name) => {
    const cwd = join(scratchFolder({ file: "" }), name);
    const error = await failureOf({ cwd, inheritEnv: false });
    expect(error.constructor).toBe(CliConnectionError);
    expect(error.message).toContain(cwd);
  });

  it("gives up on an engine that never answers", async () => {
    const error = await failureOf({ ...brokenEngine(STAY), connectTimeoutMs: 100 });
    expect(error).toBeInstanceOf(CliConnectionError);
    expect(error.message).toContain("100 ms");
  });

  it.each([
    [{ model: "same", fallbackModel: "same" }, /Fallback model/],
    [{ maxBufferSize: 0 }, /maxBufferSize/],
    [{ mcpServers: "no-such-file.json" }, /no-such-file\.json/],
    [
      {
        resume: "0e5d7c3a-9f1b-4c2d-8a6e-1b2c3d4e5f60",
        sessionStore: { load: () => Promise.reject(new Error("down")) },
      },
      /down/,
    ],
  ])("explains %j", async (options, expected) => {
    expect((await failureOf({ ...brokenEngine(STAY), ...options })).message).toMatch(expected);
  });
});

describe("a misbehaving engine", () => {
  it("that crashes mid-line gives its exit code and stderr", async () => {
    const stderr = vi.fn();
    const crash = `process.stdout.write('{"type":'); console.error("out of cheese"); process.exitCode = 3;`;
    const error = await failureOf({ ...brokenEngine(crash), stderr });
    expect(error).toBeInstanceOf(ProcessError);
    expect(error).toMatchObject({ exitCode: 3, signal: null, stderr: "out of cheese\n" });
    expect(stderr).toHaveBeenCalledWith("out of cheese\n");
  });

  it("that exits with 0 before it has answered is still a failure", async () => {
    const error = await failureOf(brokenEngine(""));
    expect(error).toBeInstanceOf(ProcessError);
    expect(error.exitCode).toBe(0);
  });

  it("that sends a broken line gives the line", async () => {
    const error = await failureOf(brokenEngine(`console.log("{oops"); ${STAY}`));
    expect(error).toBeInstanceOf(JsonDecodeError);
    expect(error.line).toBe("{oops");
  });

  it("that sends an oversized line is stopped before the line ends", async () => {
    const error = await failureOf({
      ...brokenEngine(`process.stdout.write("x".repeat(5000)); ${STAY}`),
      maxBufferSize: 4096,
    });
    expect(error).toBeInstanceOf(JsonDecodeError);
    expect(error.message).toContain("maxBufferSize");
  });

  it.each([{ type: "assistant" }, null])("that sends %j gives the data", async (data) => {
    const error = await failureOf(brokenEngine(`console.log('${JSON.stringify(data)}'); ${STAY}`));
    expect(error).toBeInstanceOf(MessageParseError);
    expect(error.data).toEqual(data);
  });
});

describe("SubprocessTransport by itself", () => {
  async function firstMessage(source, options = {}) {
    const transport = new SubprocessTransport({ ...brokenEngine(`${source}; ${STAY}`), ...options });
    onTestFinished(() => transport.close());
    await transport.connect();
    return { transport, message: (await transport.readMessages().next()).value };
  }

  it("merges env over the process's own, unless inheritEnv is false", async () => {
    vi.stubEnv("OURS", "1").stubEnv("REMOVED", "1");
    onTestFinished(() => void vi.unstubAllEnvs());
    const source =
      "const { OURS, GIVEN, REMOVED } = process.env; console.log(JSON.stringify({ OURS, GIVEN, REMOVED }))";
    const env = { GIVEN: "2", REMOVED: undefined };
    expect((await firstMessage(source, { env, inheritEnv: undefined })).message).toEqual({ OURS: "1", GIVEN: "2" });
    expect((await firstMessage(source, { env, inheritEnv: false })).message).toEqual({ GIVEN: "2" });
  });

  it("delivers a 12 MiB message whole", async () => {
    const { message } = await firstMessage(`console.log(JSON.stringify({ text: "é".repeat(6 * 2 ** 20) }))`);
    expect(message.text === "é".repeat(6 * 2 ** 20)).toBe(true);
  });

  it("kills an engine that ignores the request to stop, and then refuses to write", async () => {
    const { transport } = await firstMessage(`process.on("SIGTERM", () => {}); console.log("{}")`);
    const { pid } = transport;
    await Promise.all([transport.close(), transport.close()]);
    expect(() => process.kill(pid, 0)).toThrow();
    await expect(transport.write("{}\n")).rejects.toBeInstanceOf(CliConnectionError);
  });
});
