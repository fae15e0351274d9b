import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { describe, expect, it } from "vitest";
import { cliSetup, runCli, serveCli } from "./support/cli.js";
import { collect } from "./support/engine.js";
import { bash, payloads } from "./support/runtime.js";
import { smallDisk } from "./support/small-disk.js";

const TRUSTING = { agents: { default: { policy: "trusting" } } };

async function startRun({ client }, prompt) {
  const { threadId } = await client.threads.create({ workingDirectory: "." });
  return (await client.runs.create({ threadId, prompt })).runId;
}

/** The run's events, up to its first of this type. */
async function eventsUntil({ client }, runId, type) {
  const seen = [];
  for await (const event of client.runs.events(runId)) {
    seen.push(event);
    if (event.type === type) return seen;
  }
  throw new Error(`The run ended without ${type}: ${JSON.stringify(seen)}`);
}

describe.skipIf(process.platform === "win32")("SIGTERM", () => {
  it("lets a running command finish, and the next server goes on from there", async () => {
    const command = "echo began >> log; until [ -e go ]; do sleep 0.05; done; echo ended >> log; echo fine";
    let isRestarted = false;
    const { options, cwd, model } = await cliSetup(
      ({ text }) => (!text.includes("began") ? bash(command) : isRestarted ? "Done." : { text: "Half", hang: true }),
      { config: TRUSTING },
    );
    const first = await serveCli(options);
    const runId = await startRun(first, "Work.");
    const seen = await eventsUntil(first, runId, "ui.tool.call.start");

    first.child.kill("SIGTERM");
    await first.waitFor(/Stopping/, "stderr");
    writeFileSync(join(cwd, "go"), "");
    expect((await first.done).code).toBe(0);

    isRestarted = true;
    const events = await collect((await serveCli(options)).client.runs.events(runId));
    expect(events.slice(0, seen.length)).toEqual(seen);
    expect(payloads(events, "ui.tool.result")).toMatchObject([{ output: "fine", isError: false }]);
    expect(payloads(events, "run.resumed")).toHaveLength(1);
    expect(events.at(-1)).toMatchObject({ type: "run.completed", payload: { text: "Done." } });
    expect(readFileSync(join(cwd, "log"), "utf8")).toBe("began\nended\n");
    expect(model.requests.at(-1).text).not.toMatch(/outcome unknown/i);
  });
});

it("refuses a second server on one home, until the first is dead", async () => {
  const { options, home } = await cliSetup();
  const first = await serveCli(options);
  const { threadId } = await first.client.threads.create({ workingDirectory: "." });

  const second = await runCli(["serve", "--port", "0"], options);
  expect(second).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining(`already using the home ${home}`),
  });
  expect((await first.client.threads.get(threadId)).threadId).toBe(threadId);

  first.child.kill("SIGKILL");
  await first.done;
  expect((await (await serveCli(options)).client.threads.get(threadId)).threadId).toBe(threadId);
});

describe("when nothing can be stored", () => {
  /** A server with one finished run, and a second whose model is about to call a command. */
  async function midRun(env = {}) {
    let answer = () => {};
    const answered = new Promise((resolve) => {
      answer = resolve;
    });
    const { options, model, cwd, home } = await cliSetup(
      ({ prompt, turn }) => (prompt === "Touch." && turn === 0 ? answered.then(() => bash("touch ran")) : "Hello."),
      { config: TRUSTING },
    );
    const server = await serveCli({ ...options, env: { ...options.env, ...env } }, [
      "--config",
      join(home, "longrein.yaml"),
    ]);
    const earlierId = await startRun(server, "Greet.");
    const earlier = await collect(server.client.runs.events(earlierId));
    const runId = await startRun(server, "Touch.");
    const seen = await eventsUntil(server, runId, "ui.message.user");
    await model.waitForRequest(2);

    async function expectFailure(advice) {
      const events = await collect(server.client.runs.events(runId));
      expect(events.at(-1)).toMatchObject({ type: "run.failed", payload: { code: "storage_failed" } });
      expect(events.at(-1).payload.message).toMatch(advice);
      expect(events.slice(0, seen.length)).toEqual(seen);
      expect(existsSync(join(cwd, "ran")), "a command ran that could not be recorded").toBe(false);
      expect(await collect(server.client.runs.events(earlierId))).toEqual(earlier);
    }
    async function expectRecovery() {
      expect(await server.client.runs.wait(await startRun(server, "Greet."))).toMatchObject({ status: "completed" });
      expect(await server.client.audit.verify()).toMatchObject({ ok: true });
    }
    return { server, home, answer, expectFailure, expectRecovery };
  }

  async function lockUntilNoticed(server, home, meanwhile = () => {}) {
    const other = new DatabaseSync(join(home, "longrein.db"), { timeout: 5000 });
    try {
      other.exec("begin immediate");
      meanwhile();
      await server.waitFor(/database is locked/, "stderr");
    } finally {
      other.close();
    }
  }

  it("a locked database fails the run clearly, and keeps what was stored", async () => {
    const { server, home, answer, expectFailure, expectRecovery } = await midRun();
    await lockUntilNoticed(server, home, answer);
    await expectFailure(/locked.*Close that program/);
    await expectRecovery();
  });

  it("a locked database leaves a run waiting for its approval", async () => {
    const config = { agents: { default: { policy: "careful" } }, engines: { parkAfterSeconds: 3 } };
    const { options, cwd, home } = await cliSetup([bash("touch ran"), "Done."], { config });
    const server = await serveCli(options);
    const runId = await startRun(server, "Touch.");
    const { approvalId } = (await eventsUntil(server, runId, "approval.requested")).at(-1).payload;
    await lockUntilNoticed(server, home);
    await server.client.approvals.answer(approvalId, { decision: "approve" });
    expect(await server.client.runs.wait(runId)).toMatchObject({ status: "completed", text: "Done." });
    expect(existsSync(join(cwd, "ran"))).toBe(true);
  });

  it("a full disk fails the run clearly, and keeps what was stored", async ({ skip }) => {
    const disk = smallDisk(8, skip);
    const { answer, expectFailure, expectRecovery } = await midRun({ LONGREIN_HOME: join(disk.folder, "home") });
    disk.fill();
    answer();
    await expectFailure(/Free some disk space/);
    disk.free();
    await expectRecovery();
  });
});
