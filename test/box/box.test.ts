import { randomInt } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { enginesOf } from "../../bench/chaos/processes.js";
import { loadSettings } from "../../src/runtime/settings/index.js";
import { bash, calls } from "../support/runtime.js";
import { folderOnTheMachine, scratchFolder, writeFiles } from "../support/scratch.js";
import { hasBoxes, lastRequest, outputs, processesWith, startBoxed } from "./support.js";

const SECRET = "walrus-4711";
const SERVER = `require("http").createServer((_, r) => r.end("served by " + process.pid)).listen(4100, () => console.log("up"));`;
const FETCH = "curl -sS --retry 20 --retry-connrefused --retry-delay 1 http://localhost:4100/ 2>/dev/null";
/** A number of seconds that no other process on the machine sleeps for. */
const oddSleep = () => `600.${randomInt(1e9)}`;
const eventually = (check) => vi.waitFor(check, { timeout: 20_000, interval: 25 });

describe.runIf(hasBoxes)("a thread's box", () => {
  it("gives commands and file tools the same home and /tmp, which last until the thread is deleted", async () => {
    const world = await startBoxed({ engines: { spare: 1 } });
    await eventually(() => expect(world.core().engineCounts().spare).toBe(1));
    const first = await world.step(
      calls("Write", { file_path: "/tmp/note", content: "from the tool" }),
      calls("Write", { file_path: "~/kept", content: "at home" }),
      "cat /tmp/note ~/kept; echo from the shell > /tmp/made; mkdir sub; cd sub; ls -A ..",
      "pwd; id -u; mkdir -p ~/cache/locked; touch ~/cache/locked/x; chmod a-w ~/cache/locked",
      calls("Read", { file_path: "/tmp/made" }),
      calls("Grep", { pattern: "shell", path: "/tmp/made", output_mode: "content" }),
      calls("ListDir", { path: "~/cache" }),
    );
    expect(first.of("approval.requested")).toEqual([]);
    expect(outputs(first).slice(2)).toEqual([
      "from the toolat homeREADME.md\nsub",
      `${world.workspace}/sub\n${process.getuid()}`,
      expect.stringContaining("from the shell"),
      expect.stringContaining("from the shell"),
      "locked/",
    ]);
    expect(existsSync("/tmp/made")).toBe(false);

    const systemPrompt = world.model.requests.at(-1).body.system;
    await world.restart();
    const second = await world.step("cat /tmp/made ~/kept");
    expect(outputs(second)).toEqual(["from the shell\nat home"]);
    expect(second.of("run.notice")).toEqual([]);
    expect(world.model.requests.at(-1).body.system.slice(1)).toEqual(systemPrompt.slice(1));

    const { threadId } = await world.runtime.threads.fork(world.threadId);
    world.model.push(bash("ls ~/kept /tmp/made"), "Gone.");
    const forked = await world.run("Look.", { threadId });
    expect(outputs(forked)[0]).toMatch(/No such file[\s\S]*No such file/);
    expect(lastRequest(world)).toContain("$HOME and /tmp is not here");

    const folder = join(world.home, "boxes", world.threadId);
    expect(existsSync(folder)).toBe(true);
    await world.runtime.threads.delete(world.threadId);
    expect(existsSync(folder)).toBe(false);
  });

  it("keeps a server and a socket from one command, run and engine to the next, and tells of their loss", async () => {
    const world = await startBoxed({
      files: {
        "server.cjs": SERVER,
        ".env": "",
        "echo.sh": "socat UNIX-LISTEN:/tmp/echo.sock,fork EXEC:cat",
        "hello.sh": "echo hello | socat - UNIX-CONNECT:/tmp/echo.sock",
      },
      engines: { parkAfterSeconds: 0 },
    });
    const started = await world.step(
      calls("Bash", { command: `node server.cjs ${world.threadId}`, run_in_background: true }),
      "sh echo.sh &",
      FETCH,
    );
    const page = outputs(started)[2];
    expect(page).toMatch(/^served by \d+$/);

    const { runId } = await world.begin("cat .env", FETCH, "sh hello.sh");
    const { approvalId } = await world.next(runId, "approval.requested");
    await eventually(() => expect(world.core().engineCounts()).toMatchObject({ busy: 0, idle: 0 }));
    await world.runtime.approvals.answer(approvalId, { decision: "approve" });
    expect(outputs(await world.finish(runId)).slice(1)).toEqual([page, "hello"]);
    expect(lastRequest(world)).not.toContain("were lost");
    expect(lastRequest(world)).toMatch(/still running, whatever[^\\]*`node server\.cjs/);

    await world.restart();
    expect(processesWith(world.threadId)).toEqual([]);
    // A crash has the model told again, but not the person.
    const asked = world.model.requests.length;
    const { runId: afterId } = await world.begin({ hang: true });
    await world.model.waitForRequest(asked + 1);
    for (const { pid } of enginesOf(process.pid)) process.kill(pid, "SIGKILL");
    const after = await world.finish(afterId);
    expect(after.of("run.resumed")).toHaveLength(1);
    expect(lastRequest(world)).toMatch(/were lost, because Longrein was stopped: [^\\]*`node server\.cjs/);
    expect(after.of("run.notice")).toHaveLength(1);
    expect((await world.step()).of("run.notice")).toEqual([]);
  });

  it("is released when idle, and keeps its files", async () => {
    const world = await startBoxed({ sandbox: { idleSeconds: 0.2 } });
    const seconds = oddSleep();
    await world.step(`echo kept > /tmp/file; sleep ${seconds} &`);
    await eventually(() => expect(processesWith(seconds)).toEqual([]));
    expect(outputs(await world.step("cat /tmp/file"))).toEqual(["kept"]);
    expect(lastRequest(world)).toContain(`idle for 0.2 seconds (sandbox.idleSeconds): \`sleep ${seconds}\``);
  });

  it("shows output while a command runs, and a cancel ends all of that command and no earlier one", async () => {
    const world = await startBoxed();
    const [earlier, seconds] = [oddSleep(), oddSleep()];
    writeFiles(world.workspace, {
      "slow.sh": `(env -i setsid sh -c 'trap "" TERM; sleep ${seconds} & exit' &); sleep ${seconds} & echo é begun; wait`,
    });
    await world.step(`sleep ${earlier} &`);
    const { runId } = await world.begin("sh slow.sh");
    expect((await world.next(runId, "ui.tool.call.progress")).progress.output).toBe("é begun\n");
    await eventually(() => expect(processesWith(`sleep\0${seconds}`)).toHaveLength(2));
    await world.runtime.runs.cancel(runId);
    expect((await world.finish(runId)).status).toBe("cancelled");
    expect(processesWith(seconds)).toEqual([]);
    expect(processesWith(earlier)).toHaveLength(1);
  });

  it("gives commands their statuses and signals, and outlasts one that kills the process that waits for it", async () => {
    const world = await startBoxed({
      files: { "all.sh": "kill -9 $PPID" },
    });
    const run = await world.step(
      "echo no; exit 3",
      `node -e 'const c = require("child_process").spawn("sleep", ["5"]); c.on("exit", (_, s) => console.log(s)); c.kill("SIGINT")'; grep SigIgn /proc/self/status`,
      "exec sh all.sh",
    );
    expect(outputs(run).slice(0, 3)).toEqual([
      "Exit code 3\nno",
      expect.stringMatching(/^SIGINT\nSigIgn:\s+0+$/),
      expect.stringContaining("Exit code 137"),
    ]);
  });

  it("holds a command and its engine for a host, and does not count the wait against its time", async () => {
    const world = await startBoxed({ engines: { parkAfterSeconds: 0 } });
    // The name is reserved, so it leads nowhere.
    const command = "curl -s -o /dev/null http://packages.invalid/; echo went on";
    const { runId } = await world.begin(calls("Bash", { command, timeout: 1500 }));
    const { approvalId, toolName } = await world.next(runId, "approval.requested");
    expect(toolName).toBe("SandboxNetworkAccess");
    await world.next(runId, "ui.tool.call.progress");
    expect((await world.runtime.runs.get(runId)).status).toBe("waiting");
    expect(world.model.requests).toHaveLength(1);
    await world.runtime.approvals.answer(approvalId, { decision: "approve" });
    const run = await world.finish(runId);
    expect(outputs(run).at(-1)).toContain("went on");
    expect(world.model.requests[1].toolResults[0].text).toContain("went on");
    expect(run.of("run.resumed")).toEqual([]);

    const gaveUp = await world.step("curl -s --max-time 1 http://other.invalid/; true");
    expect(gaveUp.of("ui.tool.blocked")).toMatchObject([{ reason: "The command that asked is no longer waiting." }]);
  });
});

describe("the settings of environments", () => {
  const load = (yaml: string, env = {}) => {
    const home = scratchFolder({ "longrein.yaml": yaml });
    return loadSettings({ home, cwd: home, workspacesRoot: scratchFolder(), env });
  };

  it("read as the manual's example says", () => {
    const [, yaml] = /```yaml\n(.*?)```/s.exec(readFileSync(new URL("../../docs/sandbox.md", import.meta.url), "utf8"));
    const { agents } = load(yaml, { TEST_DATABASE_URL: "postgres://db" });
    expect(agents.get("default").environment).toMatchObject({
      env: { STAGE: "test", DATABASE_URL: "postgres://db" },
      mounts: [
        { path: "/opt", writable: false },
        { path: "/var/tmp", writable: true },
      ],
      limits: { memoryMb: 4096, processes: 1024, diskMb: 20_480 },
    });
    expect(agents.get("triage").environment).toMatchObject({ view: "system", mounts: [], setup: "npm ci" });
    expect(agents.get("triage").environment.env).toEqual({});
  });

  it.each([
    [
      "environments:\n  a:\n    credentials: [{ url: 'https://example.org/', tokenEnv: UNSET }]",
      /:3.*UNSET is not set\. Set it/,
    ],
    ["environments:\n  a:\n    credentials: [{ url: 'https://example.org/' }]", /:3.*either tokenEnv or fromGit/],
    ["environments:\n  a:\n    mounts:\n      - /no/such/folder", /:4.*\/no\/such\/folder does not exist\. Create it/],
    ["agents:\n  a:\n    environment: missing", /:3.*no environment "missing"\. Choose one of: default/],
  ])("name the line and the fix in %j", (yaml, message) => {
    expect(() => load(yaml)).toThrow(message);
  });
});

describe.runIf(hasBoxes)("an environment", () => {
  it("gives variables, folders and a set-up that runs once, and names the setting that a command lacks", async () => {
    const [shown, shared] = [scratchFolder({ "a.txt": "shown" }), scratchFolder()];
    const setup = "test -e ready\necho once >> ~/set-up";
    const world = await startBoxed({
      environments: {
        default: { env: { STAGE: "it's $on" }, mounts: [shown, { path: shared, writable: true }], setup },
      },
      files: { "try.sh": `touch ${shown}/b.txt` },
      env: { DEPLOY_KEY: SECRET },
    });
    const first = await world.step("echo first", "touch ready");
    expect(first.of("ui.tool.blocked")[0].reason).toContain("environments.default.setup) failed with status 1");
    await world.step("true");
    await world.restart();
    const run = await world.step(
      `cat ~/set-up ${shown}/a.txt; echo " $STAGE"; echo out > ${shared}/out`,
      "sh try.sh",
      "curl -sS http://localhost:5999/",
      "env",
    );
    expect(outputs(run).slice(0, 3)).toEqual([
      "once\nshown it's $on",
      expect.stringMatching(/Read-only[\s\S]*writable: true } to environments\.default\.mounts/),
      expect.stringContaining('"127.0.0.1:PORT" to environments.default.allowedDomains'),
    ]);
    expect(outputs(run)[3]).not.toMatch(new RegExp(`${SECRET}|ANTHROPIC|relay-`));
    expect(readFileSync(join(shared, "out"), "utf8")).toBe("out\n");
  });

  it("shows only programs with view: system", async () => {
    const outside = join(folderOnTheMachine({ file: "" }), "file");
    const world = await startBoxed({ environments: { default: { view: "System" } } });
    const run = await world.step("node -p 6*7; git --version; rg --version; ls /etc/shadow /var", `cat ${outside}`);
    expect(outputs(run)[0]).toMatch(
      /42\ngit version[\s\S]*ripgrep[\s\S]*shadow.: No such file[\s\S]*var.: No such file/,
    );
    expect(outputs(run)[1]).toMatch(/No such file[\s\S]*does not show .*environments\.default\.mounts/);
  });

  it("with no box gives its variables, says what it skips, and does not widen view: system", async () => {
    const world = await startBoxed({
      sandbox: { mode: "off" },
      environments: { default: { env: { STAGE: "test" }, setup: "touch set-up" }, narrow: { view: "system" } },
      agents: { default: { policy: "trusting" }, tenant: { environment: "narrow" } },
    });
    const run = await world.step("echo $STAGE");
    expect(outputs(run)).toEqual(["test"]);
    expect(run.of("run.notice")).toEqual([{ message: expect.stringContaining("Skipped environments.default.setup") }]);
    expect((await world.run("Go.", { agent: "tenant" })).error).toMatchObject({ code: "box_unavailable" });
  });

  it("runs no command when the box cannot be made", async () => {
    const world = await startBoxed({ sandbox: { cgroups: [scratchFolder()] } });
    const run = await world.step("touch ran");
    expect(run.of("ui.tool.blocked")[0].reason).toMatch(/sandbox could not be made.*sandbox\.cgroups/);
    expect(readdirSync(world.workspace)).toEqual(["README.md"]);
  });
});
