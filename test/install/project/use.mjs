// Uses an installed copy of the package, with nothing of the repository in reach.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { createServer } from "longrein";
import { createClient } from "longrein/client";
import { startScriptedModel } from "longrein/testing";

const COMMAND = resolve("node_modules/.bin/longrein");
const manifest = JSON.parse(readFileSync("node_modules/longrein/package.json", "utf8"));
const WRITES = [
  { toolCalls: [{ name: "Write", input: { file_path: "hello.txt", content: "Hello\n" } }] },
  "I wrote it.",
];

const newFolder = () => mkdtempSync(resolve("../scratch-"));
const cleanEnv = (extra) => ({ PATH: process.env.PATH, HOME: newFolder(), ...extra });

async function run(program, args, env) {
  const running = promisify(execFile)(program, args, { env: cleanEnv(env), timeout: 180_000 });
  running.child.stdin.end();
  return (await running).stdout;
}

const example = (name, args, env) => run(process.execPath, ["--import", "tsx", `examples/${name}`, ...args], env);

/** Has `work` ask a scripted model for a file in a new folder. */
async function expectWritten(context, work) {
  const [model, folder] = [await startScriptedModel(WRITES), newFolder()];
  context.after(() => model.close());
  assert.match(await work(folder, model.env), /I wrote it\./);
  assert.equal(readFileSync(join(folder, "hello.txt"), "utf8"), "Hello\n");
}

test("every entry point loads, and the changelog is for this version", async () => {
  for (const [entry, { types }] of Object.entries(manifest.exports).filter(([, target]) => target.default)) {
    assert.notDeepEqual(Object.keys(await import(join("longrein", entry))), []);
    assert.ok(existsSync(join("node_modules/longrein", types)), types);
  }
  assert.ok(readFileSync("node_modules/longrein/CHANGELOG.md", "utf8").includes(`\n## ${manifest.version}\n`));
});

test("the command does a task", async (context) => {
  assert.equal(await run(COMMAND, ["--version"]), `${manifest.version}\n`);
  await expectWritten(context, (folder, env) => run(COMMAND, ["run", "--cwd", folder, "Write hello.txt"], env));
});

test("the demo serves the console, and has its skills and flows", { timeout: 180_000 }, async (context) => {
  const token = "only-for-this-test-0123456789";
  const env = cleanEnv({ LONGREIN_TOKEN: token });
  const server = spawn(COMMAND, ["serve", "--demo", "--port", "0"], { env, stdio: ["ignore", "pipe", "inherit"] });
  const closed = once(server, "close");
  context.after(() => server.kill() && closed);
  let printed = "";
  for await (const chunk of server.stdout.iterator({ destroyOnReturn: false })) {
    printed += chunk;
    if (printed.includes("/ui/")) break;
  }
  const [, baseUrl] = /(http:\S+)\/ui\//.exec(printed);

  const page = await (await fetch(`${baseUrl}/ui/`)).text();
  const files = [...page.matchAll(/(?:src|href)="\.\/([^"]+)"/g)].map(([, file]) => file);
  assert.ok(files.some((file) => file.endsWith(".js")));
  for (const file of files) assert.equal((await fetch(`${baseUrl}/ui/${file}`)).status, 200, file);
  const client = createClient({ baseUrl, token });
  assert.equal((await client.info()).version, manifest.version);
  assert.notDeepEqual((await client.skills.list()).items, []);
  assert.notDeepEqual((await client.flows.list()).items, []);
});

test("the AI SDK calls it as a tool", (context) =>
  expectWritten(context, (folder, env) => example("doors/ai-sdk-tool.ts", [folder], env)));

test("the AI SDK's chat transport approves a call", (context) =>
  expectWritten(context, async (workspacesRoot, env) => {
    const server = await createServer({ home: newFolder(), workspacesRoot, port: 0, env: cleanEnv(env) });
    context.after(() => server.close());
    return example("doors/use-chat.ts", [], { LONGREIN_URL: server.url, LONGREIN_TOKEN: server.token });
  }));

for (const [name, prints] of Object.entries({
  "sdk/mcp-calculator.ts": /"42"/,
  "flows/run-flow.ts": /^completed$/m,
  "robot.ts": /There you are\./,
})) {
  test(`${name} runs`, async () => assert.match(await example(name, []), prints));
}
