import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, it, onTestFinished } from "vitest";
import { CLI } from "../support/cli.js";
import { scratchFolder } from "../support/scratch.js";
import { nodeCommand, PNG, speechScript, startDaemon, toolCaller } from "./support.js";

const MCP = [CLI, "mcp"];

const PING = '{"jsonrpc": "2.0", "id": 3, "method": "ping"}\n';

const CALLS = {
  move_head: { direction: "left", speed: "fast", degrees: 20 },
  look_at: { roll: 5, pitch: 10, yaw: -15, z: 5, duration: 0.5 },
  look_at_world: { x: 1, y: 0.5, z: 0.2 },
  look_at_pixel: { u: 700, v: 300 },
  look_at_sound: {},
  rotate: { degrees: 45 },
  set_antenna_state: { left: 30, right: -30 },
  nod: {},
  shake: {},
  rest: {},
  play_emotion: { emotion: "curious" },
  dance: {},
  play_recorded_move: { move_name: "proud2" },
  wake_up: {},
  sleep: {},
  set_motor_mode: { mode: "gravity_compensation" },
  cancel_action: {},
  get_status: {},
  get_pose: {},
  get_sensor_data: {},
  speak: { text: "Hello" },
  listen: {},
  capture_image: {},
};

function session(name, input) {
  const params = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "1" } };
  return [
    { id: 1, method: "initialize", params },
    { method: "notifications/initialized" },
    { id: 2, method: "tools/call", params: { name, arguments: input } },
  ]
    .map((message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`)
    .join("");
}

it("a stock client lists the 23 tools and calls every one, and is told when the daemon is gone", async () => {
  const daemon = await startDaemon();
  const folder = scratchFolder({
    "speak.cjs": speechScript(100_000),
    "listen.cjs": 'console.log("hello")',
    "camera.cjs": `process.stdout.write(Buffer.from("${PNG.toString("hex")}", "hex"))`,
  });
  const env = Object.fromEntries(
    ["speak", "listen", "camera"].map((job) => [
      `REACHY_${job.toUpperCase()}_COMMAND`,
      nodeCommand(join(folder, `${job}.cjs`)),
    ]),
  );
  const client = new Client({ name: "test", version: "1" });
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [...MCP, "reachy", daemon.url], env }),
  );
  onTestFinished(() => client.close());
  const { attempt } = toolCaller(client);

  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name).sort()).toEqual(Object.keys(CALLS).sort());
  expect(tools).toHaveLength(23);
  expect(tools.find(({ name }) => name === "move_head").inputSchema.properties.degrees).toMatchObject({ maximum: 45 });
  for (const [name, input] of Object.entries(CALLS))
    expect(await attempt(name, input), name).toMatchObject({ isError: false });
  expect(daemon.simulator.droppedMoves).toBe(0);

  daemon.goAway();
  expect(await attempt("nod")).toMatchObject({ isError: true, text: expect.stringContaining("cannot be reached") });
});

it.each([
  ["its input closes", (child) => child.stdin.end()],
  ["it gets SIGTERM", (child) => child.kill("SIGTERM")],
  ["its answers have no reader", (child) => child.stdout.destroy().once("close", () => child.stdin.write(PING))],
])("stops the robot and exits when %s", async (_name, end) => {
  const daemon = await startDaemon({ speed: 0.01 });
  const child = spawn(process.execPath, [...MCP, "reachy", daemon.url], {
    env: {},
    stdio: ["pipe", "pipe", "inherit"],
  });
  onTestFinished(() => child.kill("SIGKILL"));
  child.stdin.write(session("look_at", { yaw: 60, duration: 10 }));
  await daemon.whenMoving();
  end(child);
  expect(await once(child, "exit")).toEqual([0, null]);
  expect(await daemon.running()).toEqual([]);
});

it("mcp healthcare answers the requests that were piped to it", () => {
  const input = session("healthcare_validate", { data: "943 476 5919", format: "nhs-number" });
  const { stdout, status } = spawnSync(process.execPath, [...MCP, "healthcare"], { env: {}, input, encoding: "utf8" });
  const { result } = JSON.parse(stdout.trim().split("\n").at(-1));
  expect(JSON.parse(result.content[0].text)).toEqual({ valid: true, issues: [] });
  expect(status).toBe(0);
});

it("mcp healthcare refuses data that is too long, and goes on", () => {
  const input = session("healthcare_validate", { data: "x".repeat(11_000_000), format: "fhir" }) + PING;
  const { stdout, status } = spawnSync(process.execPath, [...MCP, "healthcare"], { env: {}, input, encoding: "utf8" });
  expect(stdout).toContain("Check it in parts");
  expect(stdout).toContain('"id":3');
  expect(status).toBe(0);
});
