import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { generateText, stepCountIs } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { expect, it } from "vitest";
import { createClaudeCodeTool, runToCompletion } from "../../src/ai/index.js";
import { startProcess } from "../support/cli.js";
import { cleanEnv, scriptedModel } from "../support/engine.js";
import { calls, startRuntime } from "../support/runtime.js";
import { scratchFolder } from "../support/scratch.js";
import { startTestServer } from "../support/server.js";
import { failure, writes } from "./support.js";

it("lets generateText call the tool while the engine edits a file", async () => {
  const edit = calls("Edit", { file_path: "README.md", old_string: "An app", new_string: "A fine app" });
  const world = await startRuntime([calls("Read", { file_path: "README.md" }), edit, "Edited."]);
  const reply = (part, unified) => ({
    content: [part],
    finishReason: { unified },
    usage: { inputTokens: {}, outputTokens: {} },
    warnings: [],
  });
  const input = JSON.stringify({ prompt: "Praise the app", cwd: "app" });
  const replies = [
    reply({ type: "tool-call", toolCallId: "1", toolName: "code", input }, "tool-calls"),
    reply({ type: "text", text: "It is done." }, "stop"),
  ];
  const model = new MockLanguageModelV3({ doGenerate: async () => replies.shift() });
  const tools = { code: createClaudeCodeTool({ runtime: world.runtime }) };
  const { steps } = await generateText({ model, tools, prompt: "Go", stopWhen: stepCountIs(2) });

  expect(steps[0].toolResults[0]).toMatchObject({
    input: { maxTurns: 10 },
    output: { success: true, output: "Edited.", cost: expect.any(Number) },
  });
  expect(world.read("README.md")).toBe("A fine app.\n");
  expect(model.doGenerateCalls[0].tools[0].inputSchema.required).toEqual(["prompt"]);
});

it("keeps the tool in its root, and returns failures", async () => {
  const { runtime, root, workspace, model } = await startRuntime(() => failure);
  symlinkSync(root, join(workspace, "link"));
  const { execute } = createClaudeCodeTool({ runtime, root: "app" });
  const failed = (text) => ({ success: false, error: expect.stringContaining(text) });
  for (const cwd of ["..", root, "link", "../app-2"])
    expect(await execute({ prompt: "Go", cwd })).toEqual(failed("outside"));
  expect(await execute({ prompt: "Go", cwd: "missing" })).toEqual(failed("no folder"));
  expect(await execute({ prompt: "" })).toEqual(failed("prompt"));
  expect(await execute({ prompt: "Go" }, { abortSignal: AbortSignal.abort() })).toEqual(failed("aborted"));
  expect([model.requests, (await runtime.threads.list()).items]).toEqual([[], []]);
  expect(await execute({ prompt: "Go" })).toEqual(failed("Out of order."));
});

it("denies what needs a person, stops at maxTurns and cancels on abort, through a client", async () => {
  const read = calls("Read", { file_path: ".env" });
  const server = await startTestServer({ script: [read, "Could not.", writes("a.txt")], files: { ".env": "A=1" } });
  const { client, model } = server;
  const task = { client, prompt: "Go", cwd: "." };
  expect(await runToCompletion(task)).toEqual({ text: "Could not.", costUsd: expect.any(Number) });
  expect(model.requests[1].toolResults[0].text).toContain("nobody to ask");
  await expect(runToCompletion({ ...task, maxTurns: 1 })).rejects.toMatchObject({ code: "max_turns" });

  model.push({ hang: true });
  const stop = new AbortController();
  void model.waitForRequest(4).then(() => stop.abort());
  await expect(runToCompletion({ ...task, signal: stop.signal })).rejects.toMatchObject({ name: "AbortError" });
  expect((await client.threads.list()).items[0].status).toBe("cancelled");
});

/** Runs a module in a process of its own, which has to exit by itself, and in which `ai` cannot be imported. */
async function runProgram(source: string, env: Record<string, string>) {
  const hook = `export const resolve = (name, context, next) => next(name === "ai" ? "not-installed" : name, context);`;
  const program = `
    (await import("node:module")).register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)});
    const { runToCompletion } = await import("longrein/ai");
    ${source}`;
  const args = ["--input-type=module", "--eval", program];
  const { code, stdout, stderr } = await startProcess(process.execPath, args, { env: cleanEnv(env) }).done;
  expect(code, stderr).toBe(0);
  return stdout;
}

it("embeds a runtime with only the model's variables set, for several folders at once, and lets the process exit", async () => {
  const model = await scriptedModel(({ prompt, turn }) => (turn ? prompt : writes(prompt)));
  const [first, second] = [scratchFolder(), scratchFolder()];
  const tasks = [first, first, second].map((cwd, index) => ({ cwd, prompt: `${index}.txt` }));
  const source = `for (const { text } of await Promise.all(${JSON.stringify(tasks)}.map(runToCompletion))) console.log(text);`;
  expect(await runProgram(source, model.env)).toBe("0.txt\n1.txt\n2.txt\n");
  for (const { cwd, prompt } of tasks) expect(readFileSync(join(cwd, prompt), "utf8")).toBe("written\n");
});

it("cancels embedded runs that share a signal, and keeps to WORKSPACES_ROOT", async () => {
  const folders = [scratchFolder(), scratchFolder()];
  const source = `
    const model = await (await import("longrein/testing")).startScriptedModel(() => ({ hang: true }));
    Object.assign(process.env, model.env);
    const folders = ${JSON.stringify(folders)};
    const run = (cwd, signal) => runToCompletion({ cwd, prompt: "Go", signal }).catch((error) => error.code);
    const stop = new AbortController();
    model.waitForRequest(2).then(() => stop.abort({ code: "stopped" }));
    console.log(...(await Promise.all(folders.map((cwd) => run(cwd, stop.signal)))));
    process.env.WORKSPACES_ROOT = folders[0];
    console.log(await run(folders[1]));
    await model.close();`;
  const home = scratchFolder();
  expect(await runProgram(source, { LONGREIN_HOME: home })).toBe("stopped stopped\nworkspace_outside_root\n");

  const { runtime } = await startRuntime([], { home });
  expect((await runtime.threads.list()).items.map(({ status }) => status)).toEqual(["cancelled", "cancelled"]);
});
