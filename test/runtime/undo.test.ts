import { existsSync, rmSync, writeFileSync } from "node:fs";
import { expect, it } from "vitest";
import { bash, startRuntime } from "../support/runtime.js";

/** Runs a prompt that begins with `$` as a command, and otherwise only answers. */
const shell = (request) =>
  request.turn === 0 && request.prompt.startsWith("$") ? bash(request.prompt.slice(1)) : "OK.";
const open = () => startRuntime(shell, { agents: { default: { policy: "trusting" } } });

it("rewinds files and conversation, later runs included, and undoes the rewind", async () => {
  const world = await open();
  const { threadId } = await world.run("Remember the walrus.");
  const second = await world.run("$echo changed > README.md; echo new > a", { threadId });
  const third = await world.run("$echo more >> a; touch b", { threadId });
  writeFileSync(`${world.workspace}/mine`, "the user's");
  expect((await world.runtime.runs.diff(second.runId)).items).toMatchObject([
    { path: "README.md", status: "modified", patch: expect.stringContaining("+changed") },
    { path: "a", status: "added" },
  ]);

  expect(await world.runtime.runs.rewind(second.runId)).toEqual({
    runIds: [second.runId, third.runId],
    files: ["README.md", "a", "b"],
  });
  expect([world.read("README.md"), existsSync(`${world.workspace}/a`), world.read("mine")]).toEqual([
    "An app.\n",
    false,
    "the user's",
  ]);
  const after = await world.run("What now?", { threadId });
  expect(world.model.requests.at(-1).text).toContain("walrus");
  expect(world.model.requests.at(-1).text).not.toContain("echo");

  await expect(world.runtime.runs.undoRewind(second.runId)).rejects.toMatchObject({ code: "thread_moved_on" });
  await world.runtime.runs.rewind(after.runId);
  await world.runtime.runs.undoRewind(second.runId);
  expect(world.read("a")).toBe("new\nmore\n");
  await world.run("And now?", { threadId });
  expect(world.model.requests.at(-1).text).toContain("echo more");
  expect(world.model.requests.at(-1).text).not.toContain("What now?");
});

it("refuses with a list where files changed since or another run worked there, unless forced", async () => {
  const world = await open();
  const run = await world.run("$echo agent > a");
  writeFileSync(`${world.workspace}/a`, "person");
  const other = await world.run("$touch b");
  await expect(world.runtime.runs.rewind(run.runId)).rejects.toMatchObject({
    status: 409,
    details: { files: ["a"], runIds: [other.runId] },
  });
  expect(world.read("a")).toBe("person");

  await world.runtime.runs.rewind(run.runId, { force: true });
  expect(["a", "b"].filter((name) => existsSync(`${world.workspace}/${name}`))).toEqual(["b"]);
  await world.runtime.runs.undoRewind(run.runId);
  expect(world.read("a")).toBe("person");
});

it("does not pass a run whose checkpoint failed for one that changed nothing", async () => {
  const world = await open();
  const { checkpointsPath } = world.core().settings;
  rmSync(checkpointsPath, { recursive: true });
  writeFileSync(checkpointsPath, "");
  const run = await world.run("$echo agent > a");
  expect(run.of("run.notice")).toEqual([{ message: expect.stringContaining("cannot be shown or undone") }]);
  await expect(world.runtime.runs.diff(run.runId)).rejects.toMatchObject({ code: "checkpoint_missing" });
  await expect(world.runtime.runs.rewind(run.runId)).rejects.toMatchObject({ code: "checkpoint_missing" });
  expect(await world.runtime.runs.rewind(run.runId, { force: true })).toEqual({ runIds: [run.runId], files: [] });
  expect(world.read("a")).toBe("agent\n");
});

it("forks after a run, and the fork outlives the original", async () => {
  const world = await open();
  const first = await world.run("Remember the walrus.");
  await world.run("Remember the heron.", { threadId: first.threadId });
  const fork = await world.runtime.threads.fork(first.threadId, { afterRunId: first.runId });
  await world.runtime.threads.delete(first.threadId);
  await world.run("Which animals?", { threadId: fork.threadId });

  expect(world.model.requests.at(-1).text).toContain("walrus");
  expect(world.model.requests.at(-1).text).not.toContain("heron");
  await expect(world.runtime.runs.get(first.runId)).rejects.toMatchObject({ status: 404 });
});
