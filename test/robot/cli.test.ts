import { fileURLToPath } from "node:url";
import { expect, it } from "vitest";
import { cliSetup, runCli, startCliInTerminal, startProcess } from "../support/cli.js";
import { cleanEnv } from "../support/engine.js";
import { compiledExample } from "../support/examples.js";
import { findProgram } from "../support/programs.js";
import { calls } from "../support/runtime.js";

const python = findProgram("python3");

it("holds a conversation with a simulated robot, and shows its pose, its servers and each verdict", async () => {
  const { options, model } = await cliSetup([
    calls("mcp__reachy__look_at", { yaw: 30, duration: 1.5 }),
    "I am looking left.",
    calls("mcp__reachy__capture_image", {}),
    "I may not look.",
  ]);
  const env = { ...options.env, REACHY_DEBUG: "1" };
  const input = "Look left.\nWhat do you see?\n";
  const { code, stdout, stderr } = await runCli(["robot", "--simulate"], { ...options, env, input });

  expect({ code, stdout }).toEqual({ code: 0, stdout: "I am looking left.\nI may not look.\n" });
  const yaws = [...stderr.matchAll(/pose: yaw (\d+)°/g)].map(([, yaw]) => Number(yaw));
  expect([yaws[0], yaws.at(-1)]).toEqual([0, 30]);
  expect(yaws.length).toBeGreaterThan(2);
  expect(stderr).toContain("MCP server reachy: connected\n[debug] MCP server memory: connected");
  expect(stderr).toContain("mcp__reachy__look_at: autonomous, allowed");
  expect(stderr).toContain("To continue: longrein robot --simulate --thread");
  expect(stderr).toMatch(/mcp__reachy__capture_image: refused.*nobody to ask/);
  expect(model.requests.at(-1).text).toContain("Look left.");
});

it.skipIf(!python)("asks at the terminal before it listens, and stops a move at Ctrl-C", async () => {
  const { options } = await cliSetup(({ prompt, turn, toolResults }) => {
    if (prompt === "turn") return calls("mcp__reachy__look_at", { yaw: 60, duration: 10 });
    return turn === 0 ? calls("mcp__reachy__listen", { seconds: 1 }) : `Heard ${toolResults[0].text}`;
  });
  const env = { ...options.env, REACHY_LISTEN_COMMAND: "echo good morning" };
  const terminal = startCliInTerminal(python, ["robot", "--simulate"], { ...options, env });
  await terminal.waitFor(/> /);
  terminal.type("listen\r");
  await terminal.waitFor(/microphone[\s\S]*Approve\?/);
  terminal.type("y\r");
  await terminal.waitFor(/Heard .*good morning[\s\S]*> /);
  terminal.type("turn\r");
  await terminal.waitFor(/pose: yaw [1-9]/);
  terminal.type("\u0003");
  await terminal.waitFor(/cancelled[\s\S]*> /i);
  terminal.type("/exit\r");
  const { code, stdout } = await terminal.done;
  expect(code).toBe(0);
  expect(stdout).not.toContain("[debug]");
});

it("refuses a daemon together with the simulator, and an address that is not one", async () => {
  const { options } = await cliSetup();
  expect(await runCli(["robot", "--simulate", "--daemon", "ftp://127.0.0.1"], options)).toMatchObject({ code: 2 });
  const { code, stderr } = await runCli(["robot", "--daemon", "ftp://127.0.0.1"], options);
  expect([code, stderr]).toEqual([2, expect.stringContaining("http(s) URL")]);
});

it.each([
  ["robot", "mcp__reachy__move_head succeeded\nThere you are.\nHead yaw: 30\n"],
  ["memory", "Noted.\nIs allergic to peanuts\n"],
])("runs the %s example", async (name, stdout) => {
  const cwd = fileURLToPath(new URL("../..", import.meta.url));
  const example = startProcess(process.execPath, [compiledExample(name)], { cwd, env: cleanEnv() });
  expect(await example.done).toMatchObject({ code: 0, stdout });
});
