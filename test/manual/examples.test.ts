import { mkdirSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { runtimeOf } from "../../src/runtime/runtime.js";
import type { ModelRequest, Reply } from "../../src/testing/index.js";
import { startProcess } from "../support/cli.js";
import { cleanEnv } from "../support/engine.js";
import { shared } from "../support/lifetime.js";
import { findProgram } from "../support/programs.js";
import { scratchFolder } from "../support/scratch.js";
import { firstEvent, startTestServer } from "../support/server.js";
import { blocksOf, REFERENCE, read } from "./pages.js";

const ANSWER = "A shop.";
const HANDOFF = {
  step_id: "look",
  flow_key: "survey",
  run_id: "1",
  status: "VERIFIED",
  summary: "Seen.",
  confidence: 1,
};

const call = (name: string, input: object): Reply => ({ toolCalls: [{ name, input }] });

function script({ prompt, turn, toolResults, toolNames }: ModelRequest): Reply {
  if (turn > 0) return toolResults[0]?.text ?? ANSWER;
  if (prompt.includes("order 1042")) return call("find_order", { number: 1042 });
  if (prompt.includes("my orders")) return call("mcp__shop__my_orders", {});
  if (prompt.includes("Do the tests pass?")) return call("StructuredOutput", { passes: true });
  if (prompt.includes("Take a note")) return call("Write", { file_path: "note.txt", content: "Noted" });
  if (/handoff/i.test(prompt) && !toolNames.includes("Bash")) return call("StructuredOutput", HANDOFF);
  return ANSWER;
}

const agentsOf = (page: string) => parse(blocksOf(page, "yaml").at(-1)).agents;
const server = shared(() =>
  startTestServer({
    script,
    files: { "shop/README.md": "" },
    agents: { ...agentsOf("docs/tools.md"), ...agentsOf("docs/memory.md") },
  }),
);

const atOurServer = (example: string) => example.replaceAll("127.0.0.1:8082", new URL(server().url).host);
const exampleOf = (page: string, index = 0) => atOurServer(blocksOf(`docs/${page}.md`, "js")[index]);

/** Runs an example that takes `client` and some ids as given, and returns what it printed. */
async function printedBy(example: string, given: object = {}) {
  const printed = [];
  const names = { client: server().client, console: { log: (value) => printed.push(value) }, ...given };
  await new Function(...Object.keys(names), `return (async () => {${example}})()`)(...Object.values(names));
  return printed;
}

/** Runs a whole program, in a project that has Longrein installed. */
async function outputOf(program: string, ...args: string[]) {
  const cwd = scratchFolder();
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(resolve("."), join(cwd, "node_modules/longrein"));
  for (const name of ["ws", "@ag-ui"]) symlinkSync(resolve("node_modules", name), join(cwd, "node_modules", name));
  const env = cleanEnv({ ...server().model.env, LONGREIN_TOKEN: server().token, TMPDIR: scratchFolder() });
  const { code, stdout, stderr } = await startProcess(program, args, { cwd, env }).done;
  expect(code, stderr).toBe(0);
  return stdout.trim();
}

const moduleOutput = (example: string) => outputOf(process.execPath, "--input-type=module", "-e", example);

it("has no program that no test runs", () => {
  const here = { runs: 2, workspaces: 1, tools: 2, memory: 1, approvals: 1, events: 1, testing: 1 };
  const questions = { http: 1, doors: 1, gateway: 1, "ai-sdk": 1, sdk: 1, steps: 1 };
  // Run beside their features' other tests.
  const elsewhere = { workspaces: 1, automations: 1, preview: 1 };
  for (const page of REFERENCE) {
    const counts = [here, questions, elsewhere].map((list) => list[page.slice("docs/".length, -".md".length)] ?? 0);
    expect([...blocksOf(page, "js"), ...blocksOf(page, "ts")], page).toHaveLength(counts[0] + counts[1] + counts[2]);
  }
});

it("runs the examples that use a client", async () => {
  const { client, root } = server();
  expect(await printedBy(exampleOf("runs"))).toEqual([ANSWER, "completed"]);
  expect(await printedBy(exampleOf("workspaces"))).toEqual([join(root, "notes")]);
  expect(await printedBy(exampleOf("tools"))).toEqual([expect.stringContaining("shipped")]);
  expect(await printedBy(exampleOf("memory"))).toEqual(["Is allergic to peanuts"]);

  const { threadId } = await client.threads.create({ workingDirectory: "shop", agent: "careful" });
  const { runId } = await client.runs.create({ threadId, prompt: "Take a note" });
  await firstEvent(client.runs.events(runId), "approval.requested");
  await printedBy(exampleOf("approvals"));
  expect(await printedBy(exampleOf("events"), { runId })).toEqual([
    "Running Write",
    expect.stringContaining("note.txt"),
  ]);
  expect(await printedBy(exampleOf("runs", 1), { threadId })).toEqual([{ passes: true }]);
});

it.each([
  ["http", ANSWER],
  ["doors", ANSWER],
  ["gateway", ANSWER],
  ["ai-sdk", ANSWER],
  ["sdk", ANSWER],
  ["steps", "VERIFIED"],
  ["testing", ""],
])("runs the program of %s.md", async (page, output) => {
  expect(await moduleOutput(exampleOf(page))).toBe(output);
});

it("runs the in-process tool for a thread's user", async () => {
  const use = `
    const { threadId } = await runtime.threads.create({ userId: "ana" });
    const { runId } = await runtime.runs.create({ threadId, prompt: "List my orders" });
    for await (const { type, payload } of runtime.runs.events(runId)) {
      if (type === "approval.requested") await runtime.approvals.answer(payload.approvalId, { decision: "approve" });
      if (type === "run.completed") console.log(payload.text);
    }
    await runtime.close();`;
  expect(await moduleOutput(exampleOf("tools", 1) + use)).toContain("Order 1042 has shipped.");
});

it.skipIf(!findProgram("jq"))("runs the curl example", async () => {
  expect(await outputOf("bash", "-ec", atOurServer(blocksOf("docs/http.md", "sh")[0]))).toContain('"run.completed"');
});

it("says of every method whether the client has it, the runtime, or both", () => {
  const methodsOf = (api: object, prefix = ""): string[] =>
    Object.entries(api).flatMap(([name, value]) =>
      typeof value === "function" ? prefix + name : methodsOf(value, `${prefix}${name}.`),
    );
  const [ofClient, ofRuntime] = [server().client, runtimeOf(server().core)].map((api) => methodsOf(api));
  const listed = [...read("docs/http.md").matchAll(/^\| (Both|Only the \w+)[^|]*\|(.*)\|$/gm)]
    .flatMap(([, who, names]) => [...names.matchAll(/`([\w.]+)`/g)].map(([, name]) => ({ who, name })))
    .sort((a, b) => b.name.length - a.name.length);
  const covers = (name: string, method: string) => `${method}.`.startsWith(`${name}.`);
  const all = [...new Set([...ofClient, ...ofRuntime])];

  for (const method of all) {
    const only = ofClient.includes(method) ? "Only the client" : "Only the runtime";
    const truth = ofClient.includes(method) && ofRuntime.includes(method) ? "Both" : only;
    expect(listed.find(({ name }) => covers(name, method))?.who, method).toBe(truth);
  }
  expect(listed.filter(({ name }) => !all.some((method) => covers(name, method)))).toEqual([]);
});
