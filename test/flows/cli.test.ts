import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { cliSetup, jsonLines, runCli, startCli, startCliInTerminal } from "../support/cli.js";
import { cleanEnv } from "../support/engine.js";
import { findProgram } from "../support/programs.js";
import { bash } from "../support/runtime.js";
import { scratchFolder } from "../support/scratch.js";
import { handoff, path, placeOf, playing, signal, step } from "./support.js";

const python = findProgram("python3");
const flowFile = (steps) => ({ "flow.yaml": JSON.stringify({ key: "demo", steps }, null, 1) });

it("finishes a flow that is killed in each phase, and repeats nothing that had finished", async () => {
  const hung = new Set();
  const hangOnce = (phase, reply) => (hung.has(phase) ? reply : hung.add(phase) && { hang: true });
  const routing = { kind: "branch", branches: { on: "last" } };
  const verify = "echo began >> checks.txt; while [ ! -f go.txt ]; do sleep 0.1; done";
  const { model, cwd, options } = await cliSetup(
    playing({
      "middle.work": ({ text }) =>
        text.includes("log.txt") ? hangOnce("work", "Done.") : bash("echo once >> log.txt"),
      "middle.finalize": () => hangOnce("finalize", handoff()),
      "middle.route": () => hangOnce("route", signal({ route: "on" })),
    }),
    {
      files: {
        "checks.txt": "",
        ...flowFile([step("first"), step("middle", { tools: ["Bash"], verify, routing }), step("last")]),
      },
    },
  );
  const read = (file: string) => readFileSync(join(cwd, file), "utf8");

  let cli = startCli(["flow", "run", "flow.yaml", "--json"], options);
  const [, id] = await cli.waitFor(/"flowRunId":"([^"]+)"/);
  for (const phase of ["work", "finalize", "verify", "route"]) {
    await expect
      .poll(() => (phase === "verify" ? read("checks.txt") !== "" : hung.has(phase)), { timeout: 60_000 })
      .toBe(true);
    cli.child.kill("SIGKILL");
    await cli.done;
    if (phase === "verify") writeFileSync(join(cwd, "go.txt"), "");
    cli = startCli(["flow", "resume", id, "--json"], options);
  }

  const { code, stdout, stderr } = await cli.done;
  expect(code, stderr).toBe(0);
  const { flowRun } = jsonLines(stdout).at(-1);
  expect(path(flowRun)).toEqual(["first:VERIFIED", "middle:VERIFIED", "last:VERIFIED"]);
  expect(flowRun.steps[1].handoff.file_changes.map((change) => change.path)).toEqual(["log.txt"]);
  expect(read("log.txt")).toBe("once\n");
  expect(model.requests.filter((request) => placeOf(request).step === "first")).toHaveLength(2);
}, 180_000);

it("exits with 1 at a pause when there is no terminal, and is resumed with an answer", async () => {
  const blocked = handoff({ status: "BLOCKED", summary: "No key." });
  const { cwd, options } = await cliSetup(playing({ "one.finalize": blocked }), {
    files: flowFile([step("one"), step("two")]),
  });
  const paused = await runCli(["flow", "run", "flow.yaml"], options);
  expect(paused.code).toBe(1);
  expect(paused.stderr).toMatch(/paused for a person.*BLOCKED: No key\./);

  const [, id] = /longrein flow resume (\S+)/.exec(paused.stderr);
  const resumed = await runCli(["flow", "resume", id, "--answer", "go on", "--export", "out"], options);
  expect(resumed.code, resumed.stderr).toBe(0);
  expect(resumed.stdout).toBe("one: BLOCKED\n    No key.\ntwo: VERIFIED\n    Summary of two.\n");
  const exported = (file: string) => JSON.parse(readFileSync(join(cwd, "out", file), "utf8"));
  expect(exported("001-one/routing.json")).toMatchObject({ decision: "advance", next_step_id: "two" });
  expect(exported("002-two/handoff.json").summary).toBe("Summary of two.");
  expect(exported("002-two/receipt.json").costUsd).toBeGreaterThan(0);
}, 120_000);

it("waits with --wait for as long as the pause lasts, though no engine is left", async () => {
  const { options } = await cliSetup(playing({ "one.finalize": handoff({ status: "BLOCKED" }) }), {
    files: flowFile([step("one")]),
    config: {
      engines: { spare: 0, idleSeconds: 0, parkAfterSeconds: 0 },
      agents: { default: { approvalTimeoutSeconds: 2 } },
    },
  });
  expect(await runCli(["flow", "run", "flow.yaml", "--wait"], options)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("failed (stopped)"),
  });
});

it("exits with 1 when the last step does not vouch for its work, and still exports", async () => {
  const { cwd, options } = await cliSetup(playing({ "review.finalize": handoff({ status: "UNVERIFIED" }) }), {
    files: flowFile([step("review")]),
  });
  const { code, stdout, stderr } = await runCli(["flow", "run", "flow.yaml", "--json", "--export", "out"], options);
  expect(code).toBe(1);
  expect(stderr).toContain("its last step is UNVERIFIED");
  expect(jsonLines(stdout).at(-1)).toMatchObject({ type: "flow.completed", passed: false });
  expect(JSON.parse(readFileSync(join(cwd, "out/001-review/handoff.json"), "utf8")).status).toBe("UNVERIFIED");
}, 120_000);

it.skipIf(!python)(
  "asks at the terminal when it pauses",
  async () => {
    const { options } = await cliSetup(playing({ "one.finalize": handoff({ status: "BLOCKED" }) }), {
      files: flowFile([step("one")]),
    });
    const cli = startCliInTerminal(python, ["flow", "run", "flow.yaml"], options);
    await cli.waitFor(/It can be resumed[\s\S]*[:>] /);
    cli.type("2\r");
    await cli.waitFor(/Flow "demo" completed/);
    expect((await cli.done).code).toBe(0);
  },
  90_000,
);

it("cancels the flow run at Ctrl-C", async () => {
  const { model, options } = await cliSetup(playing({ "one.work": { hang: true } }), {
    files: flowFile([step("one")]),
  });
  const cli = startCli(["flow", "run", "flow.yaml"], options);
  await model.waitForRequest(1);
  cli.child.kill("SIGINT");
  expect((await cli.done).code).toBe(130);
  expect((await runCli(["flow", "list"], options)).stdout).toMatch(/cancelled +demo\/one/);
});

it("cancels a flow run whose command was killed, from any folder and with no key", async () => {
  const { model, home, options } = await cliSetup(playing({ "one.work": { hang: true } }), {
    files: flowFile([step("one")]),
  });
  const cli = startCli(["flow", "run", "flow.yaml", "--json"], options);
  const [, id] = await cli.waitFor(/"flowRunId":"([^"]+)"/);
  await model.waitForRequest(1);
  cli.child.kill("SIGKILL");
  await cli.done;
  const elsewhere = { cwd: scratchFolder(), env: cleanEnv({ LONGREIN_HOME: home }) };
  expect(await runCli(["flow", "cancel", id], elsewhere)).toMatchObject({
    code: 0,
    stdout: `Flow run ${id} is cancelled.\n`,
  });
});

it("exits with 2 for a faulty flow, naming the file, the line and the fault", async () => {
  const files = { "bad.yaml": "key: bad\nsteps:\n  - id: one\n    role: Go.\n    tools: [Raed]\n" };
  const { model, options } = await cliSetup([], { files });
  for (const command of ["check", "run"]) {
    const { code, stderr } = await runCli(["flow", command, "bad.yaml"], options);
    expect(code).toBe(2);
    expect(stderr).toContain('bad.yaml:5: step "one": unknown tool "Raed"');
  }
  expect(model.requests).toEqual([]);
  expect((await runCli(["flow", "check", "audit", "implement-test-review"], options)).code).toBe(0);
});
