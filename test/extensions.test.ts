// The core names no extension: see "Add an extension" in CONTRIBUTING.md.
import { execFile } from "node:child_process";
import { appendFileSync, cpSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { scratchFolder } from "./support/scratch.js";

/** They put a runtime or a door together, from whatever the list holds. */
const READERS_OF_THE_LIST = [
  "src/cli/program.ts",
  "src/runtime/open-core.ts",
  "src/runtime/settings/index.ts",
  "src/runtime/tools/index.ts",
  "src/server/app.ts",
  "src/server/start.ts",
];
/** The list, and the package's public names. */
const NAMING_FILES = ["src/extensions/list.ts", "src/index.ts"];

const root = fileURLToPath(new URL("../", import.meta.url));
const extensionOf = (path: string) => /^src\/extensions\/([^/]+)\//.exec(path)?.[1];

function wrongImports(file: string, source: string) {
  const mayImport = (path: string) => {
    if (extensionOf(path)) return extensionOf(path) === extensionOf(file) || NAMING_FILES.includes(file);
    return (
      !path.startsWith("src/extensions/") || file.startsWith("src/extensions/") || READERS_OF_THE_LIST.includes(file)
    );
  };
  return [...source.matchAll(/\b(?:from|import|URL)\s*\(?\s*"(\.[^"]*)"/g)]
    .map(([, path]) => posix.join(posix.dirname(file), path))
    .filter((path) => !mayImport(path))
    .map((path) => `${file} imports ${path}`);
}

it("lets neither the core nor another extension import an extension", () => {
  const files = readdirSync(join(root, "src"), { recursive: true })
    .map((path) => `src/${path}`)
    .filter((file) => /(?<!\.test)\.ts$/.test(file));
  expect(files).toContain("src/extensions/skills/extension.ts");
  expect(files.flatMap((file) => wrongImports(file, readFileSync(join(root, file), "utf8")))).toEqual([]);
});

it.each([
  ["src/runtime/open-core.ts", 'import type { Skill } from "../extensions/skills/index.js";'],
  ["src/cli/commands/run.ts", 'await import("../../extensions/reachy/index.js");'],
  ["src/runtime/plan/plan.ts", 'import { EXTENSIONS } from "../../extensions/index.js";'],
  ["src/extensions/retention/index.ts", 'import "../webhooks/settings.js";'],
])("finds the wrong import in %s", (file, source) => {
  expect(wrongImports(file, source)).toHaveLength(1);
});

it("carries out a run with every extension deleted, and the guide's tool added", { timeout: 180_000 }, async () => {
  const copy = scratchFolder({ "work/notes.md": "" });
  for (const path of ["src", "package.json", "tsconfig.json", "tsconfig.build.json"])
    cpSync(join(root, path), join(copy, path), { recursive: true });
  symlinkSync(join(root, "node_modules"), join(copy, "node_modules"));
  for (const entry of readdirSync(join(copy, "src/extensions"), { withFileTypes: true }))
    if (entry.isDirectory()) rmSync(join(copy, "src/extensions", entry.name), { recursive: true });
  for (const file of NAMING_FILES) {
    const lines = readFileSync(join(copy, file), "utf8").split("\n");
    writeFileSync(
      join(copy, file),
      lines.filter((line) => wrongImports(file.replace(".ts", "-x.ts"), line).length === 0).join("\n"),
    );
  }
  const guide = readFileSync(join(root, "CONTRIBUTING.md"), "utf8");
  const [tool, line] = [...guide.matchAll(/```ts\n(.*?)```/gs)].map(([, code]) => code);
  writeFileSync(join(copy, "src/runtime/tools/time.ts"), tool);
  appendFileSync(join(copy, "src/runtime/tools/list.ts"), line);
  const run = async (program: string, ...args: string[]) => {
    const options = { cwd: copy, env: { PATH: process.env.PATH, HOME: copy } };
    const { stdout } = await promisify(execFile)(program, args, options).catch((error) => {
      throw new Error(`${error.stdout}${error.stderr}`);
    });
    return stdout;
  };
  await run(join(root, "node_modules/.bin/tsc"), "-p", "tsconfig.build.json");

  const help = await run(process.execPath, "dist/cli/main.js", "--help");
  expect(help).toContain("serve");
  expect(help).not.toMatch(/skills|robot/);

  writeFileSync(
    join(copy, "try.js"),
    `import { createServer } from "./dist/index.js";
    import { startScriptedModel } from "./dist/testing/index.js";
    const model = await startScriptedModel(({ turn }) => (turn < 2 ? { toolCalls: [{ name: ["ListDir", "Time"][turn], input: {} }] } : { text: "Done." }), { strict: true });
    const env = { ...process.env, ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: "scripted" };
    const { url, runtime, close } = await createServer({ env, home: "home", workspacesRoot: "work", port: 0, noAuth: true });
    const { threadId } = await runtime.threads.create({ workingDirectory: "." });
    const { runId } = await runtime.runs.create({ threadId, prompt: "Look around." });
    const events = [];
    for await (const event of runtime.runs.events(runId)) events.push(event);
    const agents = (await runtime.agents.list()).items;
    const { paths } = await (await fetch(url + "/openapi.json")).json();
    console.log(JSON.stringify({ events, agents, paths: Object.keys(paths) }));
    await close();
    await model.close();`,
  );
  const { events, agents, paths } = JSON.parse(await run(process.execPath, "try.js"));
  expect(events.at(-1).type).toBe("run.completed");
  expect(events.filter(({ type }) => type === "ui.tool.result").map(({ payload }) => payload.output)).toEqual([
    "notes.md",
    expect.stringMatching(/^\d{4}-.*Z$/),
  ]);
  expect(agents.map(({ name }) => name)).toEqual(["default", "careful"]);
  expect(agents[0]).toMatchObject({ mcpServers: [], tools: expect.not.arrayContaining(["Skill"]) });
  expect(paths).toContain("/threads");
  expect(paths.join()).not.toMatch(/skills|memories/);
});
