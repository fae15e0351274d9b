import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, it, onTestFinished } from "vitest";
import { connectClient, engineSetup, hasSandbox } from "../support/engine.js";
import { scratchFolder } from "../support/scratch.js";

const PATIENCE = { timeout: 20_000 };

// Ignores the end of its input and SIGTERM, but gives up by itself in case a test fails.
const IDLER = `process.on("SIGTERM", () => {}); setTimeout(() => process.exit(), 60_000);`;
const MCP_SERVER = `${IDLER}
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const serverInfo = { name: "stubborn", version: "1" };
  const result = method === "initialize" ? { protocolVersion: params.protocolVersion, capabilities: {}, serverInfo } : {};
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
});`;

function processes() {
  return execFileSync("ps", ["-axww", "-o", "pid=,ppid=,state=,command="], { encoding: "utf8", maxBuffer: 2 ** 26 })
    .split("\n")
    .map((line) => /^\s*(\d+)\s+(\d+)\s+([^Z\s]\S*)\s+(.*)$/.exec(line))
    .filter(Boolean)
    .map(([, pid, parent, , command]) => ({ pid: Number(pid), parent: Number(parent), command }));
}

/** An engine whose turn starts processes in each of the ways that lose them, all with `label` in their command. */
async function busyEngine(overrides = {}) {
  const label = randomUUID();
  const cwd = scratchFolder({ "idle.cjs": IDLER, "server.cjs": MCP_SERVER });
  const idle = (role) => `${process.execPath} idle.cjs ${label} ${role}`;
  const daemon = `require("node:child_process").spawn(process.execPath, ["idle.cjs", "${label}", "daemon"], { detached: true, stdio: "ignore" }).unref()`;
  const command = `${process.execPath} -e '${daemon}'; (env -i ${idle("bare")} &); ${idle("foreground")}`;
  const { options } = await engineSetup([{ toolCalls: [{ name: "Bash", input: { command } }] }, { hang: true }], {
    cwd,
    allowedTools: ["Bash"],
    mcpServers: { stubborn: { command: process.execPath, args: ["server.cjs", label, "mcp"] } },
    ...overrides,
  });
  const labelled = () => processes().filter(({ command }) => command.includes(label));
  const roles = () => labelled().flatMap(({ command }) => /^\S+ \w+\.cjs \S+ (\w+)$/.exec(command)?.[1] ?? []);
  const allStarted = () => expect.poll(() => roles().sort(), PATIENCE).toEqual(["bare", "daemon", "foreground", "mcp"]);
  return { options, labelled, allStarted };
}

describe.skipIf(process.platform === "win32")("what an engine started", () => {
  it("is gone when disconnect returns, while another engine's processes live on", async () => {
    const [first, second] = [await busyEngine(), await busyEngine()];
    const [leaving, staying] = [await connectClient(first.options), await connectClient(second.options)];
    await Promise.all([leaving.query("go"), staying.query("go"), first.allStarted(), second.allStarted()]);
    const { pid } = leaving;

    await leaving.disconnect();

    expect(first.labelled()).toEqual([]);
    expect(processes().map((each) => each.pid)).not.toContain(pid);
    await second.allStarted();
    expect(await staying.mcpServerStatus()).toMatchObject([{ name: "stubborn", status: "connected" }]);
  });

  it.for([false, true])("ends when the engine is killed (sandbox: %s)", async (enabled, { skip }) => {
    skip(enabled && !hasSandbox());
    const { options, labelled, allStarted } = await busyEngine({ sandbox: { enabled } });
    const client = await connectClient(options);
    await client.query("go");
    await allStarted();

    process.kill(client.pid, "SIGKILL");

    await expect.poll(labelled, PATIENCE).toEqual([]);
  });

  it("ends even if the watchdog was killed first", async () => {
    const { options, labelled, allStarted } = await busyEngine();
    const client = await connectClient(options);
    const isWatchdog = ({ parent, pid }) => parent === process.pid && pid !== client.pid;
    const watchdog = processes().find((each) => isWatchdog(each) && each.command.startsWith("/bin/sh"));
    process.kill(watchdog.pid, "SIGKILL");
    await client.query("go");
    await allStarted();

    await client.disconnect();

    expect(labelled()).toEqual([]);
  });

  it("is spared the host's Ctrl-C, and ends when the host's whole process group is killed", async () => {
    const { options, labelled, allStarted } = await busyEngine();
    const program = `
      import { ClaudeAgentClient } from ${JSON.stringify(pathToFileURL("dist/sdk/index.js"))};
      const client = new ClaudeAgentClient(JSON.parse(process.env.OPTIONS));
      process.on("SIGINT", () => client.mcpServerStatus().then(() => console.log("alive")));
      await client.connect();
      await client.query("go");`;
    const file = join(scratchFolder({ "host.mjs": program }), "host.mjs");
    const env = { ...options.env, OPTIONS: JSON.stringify(options) };
    const host = spawn(process.execPath, [file], { env, detached: true });
    onTestFinished(() => void host.kill("SIGKILL"));
    await allStarted();
    const children = processes().flatMap(({ pid, parent }) => (parent === host.pid ? [pid] : []));

    process.kill(-host.pid, "SIGINT");
    expect(String(await once(host.stdout, "data"))).toBe("alive\n");
    await allStarted();
    process.kill(-host.pid, "SIGKILL");

    await expect.poll(labelled, PATIENCE).toEqual([]);
    await expect.poll(() => processes().filter(({ pid }) => children.includes(pid)), PATIENCE).toEqual([]);
  });
});
