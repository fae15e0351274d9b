import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { createRuntime } from "../../src/index.js";
import { hasBoxes, outputs } from "../box/support.js";
import { bash, calls, startRuntime } from "../support/runtime.js";
import { scratchFolder } from "../support/scratch.js";
import { startTestServer } from "../support/server.js";

const bytesOf = async (stream) => Buffer.from(await new Response(stream).arrayBuffer());
const refusal = (code: string) => expect.objectContaining({ code });
const onlyFolderIn = (home: string) => join(home, "folders", readdirSync(join(home, "folders"))[0]);

describe.skipIf(!hasBoxes)("a thread with no workspace, in a box", () => {
  it.each(["machine", "system"])("takes files in and gives files back at fixed paths (view: %s)", async (view) => {
    const world = await startRuntime(
      [
        bash("pwd; find /mnt/session/uploads -type f; mkdir work && cd work && sort /mnt/session/uploads/in/a.csv >s"),
        bash("pwd; cp s /mnt/session/outputs/sorted.csv; touch /mnt/user/x; echo no >/mnt/session/uploads/in/a.csv"),
        calls("Read", { file_path: "/mnt/session/uploads/in/a.csv" }),
        calls("Write", { file_path: "/mnt/session/outputs/deep/report.md", content: "Done.\n" }),
        calls("Write", { file_path: "/workspace/notes.md", content: "Notes.\n" }),
        calls("Write", { file_path: "/mnt/session/uploads/b.csv", content: "no" }),
        calls("ListDir", { path: "/mnt/session/outputs" }),
        calls("Glob", { pattern: "**/*.md", path: "/workspace" }),
        "Sorted.",
      ],
      { sandbox: { mode: "required" }, environments: { default: { view } } },
    );
    const { threads, runs } = world.runtime;
    const { threadId, ...thread } = await threads.create({});
    expect(thread).toMatchObject({ ownFolder: true, cwd: "/workspace", isolation: "none" });
    await threads.files.upload(threadId, "/mnt/session/uploads/in/a.csv", "b\na\n");

    const run = await world.run("Sort it.", { threadId });

    const [first, second, read, , , listed, found] = outputs(run);
    expect(first).toBe("/workspace\n/mnt/session/uploads/in/a.csv");
    expect(second).toMatch(/\/workspace\/work\n.*Read-only file system/s);
    expect(read).toMatch(/b\n.*a/s);
    expect(run.of("ui.tool.blocked")).toHaveLength(1);
    expect(listed).toBe("deep/\nsorted.csv");
    expect(found).toContain("notes.md");
    expect(JSON.stringify([run.events, world.model.requests[0].body])).not.toContain(join(world.home, "folders"));
    const { items } = await threads.files.list(threadId, { path: "/mnt/session/outputs", recursive: true });
    expect(items.map(({ path }) => path)).toEqual([
      "/mnt/session/outputs/deep/report.md",
      "/mnt/session/outputs/sorted.csv",
    ]);
    expect(String(await bytesOf(await threads.files.download(threadId, items[1].path)))).toBe("a\nb\n");
    expect((await threads.diff(threadId)).items.map(({ path }) => path)).toEqual(["notes.md", "work/s"]);

    await runs.rewind(run.runId);
    expect((await threads.files.list(threadId, { recursive: true })).items).toEqual([]);
  });

  it("runs the manual's example", async () => {
    const script = [bash("sort /mnt/session/uploads/orders.csv >/mnt/session/outputs/sorted.csv"), "Done."];
    const { client } = await startTestServer({ script });
    const [, example] = /## Files in and out.*?```js\n(.*?)```/s.exec(readFileSync("docs/workspaces.md", "utf8"));

    const sorted = await new Function("client", `return (async () => { ${example}; return sorted; })()`)(client);

    expect(sorted).toBe("apple,1\npear,2\n");
  });

  it("sees no other thread's files, and shows an approver the file that would really change", async () => {
    const world = await startRuntime([], {
      sandbox: { mode: "required" },
      agents: { careful: { policy: "careful" } },
    });
    const { threads, approvals } = world.runtime;
    const other = await threads.create({});
    await threads.files.upload(other.threadId, "secret.txt", "another's marker");
    const secret = join(onlyFolderIn(world.home), "workspace/secret.txt");
    const { threadId } = await threads.create({ agent: "careful" });
    await threads.files.upload(threadId, "a.txt", "old\n");
    world.model.push(
      calls("Read", { file_path: secret }),
      calls("Read", { file_path: "/workspace/a.txt" }),
      calls("Write", { file_path: "/workspace/a.txt", content: "new\n" }),
      "Done.",
    );

    const { runId } = await world.start("Change it.", { threadId });
    const { approvalId, diff, rememberScope } = await world.next(runId, "approval.requested");
    expect(diff).toMatch(/a\/a\.txt.*-old\n\+new/s);
    expect(rememberScope).toBe("changing `/workspace/a.txt`");
    await threads.files.upload(threadId, "a.txt", "a person's\n");
    await approvals.answer(approvalId, { decision: "approve" });
    const run = await world.finish(runId);

    expect(run.of("ui.tool.blocked")).toHaveLength(2);
    expect((await threads.files.read(threadId, "a.txt")).text).toBe("a person's\n");
    // In a script, so that it is the box that is tested and not the policy.
    const third = await threads.create({});
    await threads.files.upload(third.threadId, "peek.sh", `cat ${secret}`);
    world.model.push(bash("sh peek.sh"), "Done.");
    const peek = await world.run("Look.", { threadId: third.threadId });
    expect(outputs(peek)[0]).toContain("No such file");
  });
});

it("tells the model the real paths where there is no sandbox", async () => {
  const world = await startRuntime([], { sandbox: { mode: "off" } });
  const { threadId } = await world.runtime.threads.create({});
  const report = join(onlyFolderIn(world.home), "outputs/report.md");
  world.model.push(calls("Write", { file_path: report, content: "Hello" }), "Done.");

  await world.run("Report.", { threadId });

  expect(JSON.stringify(world.model.requests[0].body.system)).toContain(join(onlyFolderIn(world.home), "outputs"));
  expect((await world.runtime.threads.files.read(threadId, "/mnt/session/outputs/report.md")).text).toBe("Hello");
});

it("carries any bytes over HTTP, copies them for a fork, and deletes them with the thread", async () => {
  const { client, home } = await startTestServer();
  const { files } = client.threads;
  const { threadId } = await client.threads.create({});
  const [path, content] = ["/mnt/session/uploads/å b/#?.bin", Buffer.from([0, 255, 13, 10])];
  expect(await files.upload(threadId, path, content)).toMatchObject({ path, size: 4 });
  await files.upload(threadId, "empty", "");

  const fork = await client.threads.fork(threadId);
  await files.delete(threadId, path);
  await files.delete(threadId, path);

  await expect(files.download(threadId, path)).rejects.toEqual(refusal("file_missing"));
  expect(await bytesOf(await files.download(fork.threadId, path))).toEqual(content);
  expect(await bytesOf(await files.download(fork.threadId, "empty"))).toHaveLength(0);
  for (const id of [threadId, fork.threadId]) await client.threads.delete(id);
  expect(readdirSync(join(home, "folders"))).toEqual([]);
});

it("refuses paths that lead out, through a link too, and what needs a workspace", async () => {
  const { client, home, request } = await startTestServer();
  const { files } = client.threads;
  const { threadId } = await client.threads.create({});
  const outside = scratchFolder({ "kept.txt": "kept" });
  symlinkSync(outside, join(onlyFolderIn(home), "outputs/link"));
  symlinkSync(join(outside, "kept.txt"), join(onlyFolderIn(home), "workspace/link"));
  const through = "/mnt/session/outputs/link/kept.txt";

  for (const path of ["../etc/x", "/mnt/session/x", outside])
    await expect(files.upload(threadId, path, "x")).rejects.toEqual(refusal("path_outside_workspace"));
  await expect(files.upload(threadId, "/workspace", "x")).rejects.toEqual(refusal("not_a_file"));
  await expect(files.upload(threadId, "a".repeat(256), "x")).rejects.toEqual(refusal("path_too_long"));
  await expect(files.upload(threadId, through, "x")).rejects.toEqual(refusal("not_a_folder"));
  await expect(files.delete(threadId, through)).rejects.toEqual(refusal("not_a_folder"));
  await expect(files.read(threadId, through)).rejects.toEqual(refusal("path_outside_workspace"));
  expect((await files.list(threadId, { path: "/mnt/session/outputs", recursive: true })).items).toEqual([]);
  await files.upload(threadId, "link", "mine");
  expect(readFileSync(join(outside, "kept.txt"), "utf8")).toBe("kept");
  expect(readdirSync(onlyFolderIn(home)).sort()).toEqual(["outputs", "uploads", "user", "workspace"]);

  const body = Buffer.alloc(100 * 1024 ** 2 + 1);
  expect((await request("PUT", `/threads/${threadId}/file?path=big`, { body })).status).toBe(413);
  await expect(client.threads.create({ isolation: "branch" })).rejects.toEqual(refusal("no_branch"));
  await expect(client.threads.apply(threadId)).rejects.toEqual(refusal("no_branch"));
  const inWorkspace = await client.threads.create({ workingDirectory: "." });
  await expect(files.upload(inWorkspace.threadId, "a", "x")).rejects.toEqual(refusal("no_own_folder"));
  expect(existsSync(join(inWorkspace.cwd, "a"))).toBe(false);
});

it("finds its files in a home that was restored at another path", async () => {
  const world = await startRuntime();
  const { threadId } = await world.runtime.threads.create({});
  await world.runtime.threads.files.upload(threadId, "a.txt", "kept");
  await world.runtime.close();
  const home = scratchFolder();
  cpSync(world.home, home, { recursive: true });

  await using moved = await createRuntime({ home, cwd: home, workspacesRoot: world.root, env: world.environment });
  await moved.threads.files.upload(threadId, "b.txt", "new");

  expect(readdirSync(join(onlyFolderIn(home), "workspace"))).toEqual(["a.txt", "b.txt"]);
});
