// A real server, killed with SIGKILL.
import { appendFileSync, existsSync, readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, it } from "vitest";
import { tryLock } from "../../src/util/file-lock.js";
import { cliSetup, serveCli } from "../support/cli.js";
import { bash } from "../support/runtime.js";
import { contents, patiently, planner, question, TRUSTING, write, YES } from "./support.js";

async function serve() {
  const { script, promptFor } = planner();
  const config = { ...TRUSTING, engines: { spare: 0, parkAfterSeconds: 0 } };
  const { options, cwd } = await cliSetup(script, { config });
  let server = await serveCli(options);
  return {
    root: cwd,
    api: () => server.client,
    start: async (threadId: string, steps: unknown[]) =>
      (await server.client.runs.create({ threadId, prompt: promptFor(...steps) })).runId,
    /** With no retries, since the server may be killed before it answers. */
    fire(path: string, method = "POST") {
      const headers = { authorization: `Bearer ${server.token}` };
      return fetch(server.url + path, { method, headers }).catch(() => {});
    },
    async kill(whileDead = () => {}) {
      server.child.kill("SIGKILL");
      await server.done;
      whileDead();
      server = await serveCli(options);
    },
  };
}

it("takes back a rewind of 2,000 files that is killed halfway, and frees the thread at once", async () => {
  const { root, api, start, fire, kill } = await serve();
  const { threadId } = await api().threads.create({ workingDirectory: "." });
  const runId = await start(threadId, [bash("mkdir many; for n in $(seq 2000); do echo $n > many/$n; done")]);
  await api().runs.wait(runId);
  const whole = contents(root);
  const count = () => (existsSync(join(root, "many")) ? readdirSync(join(root, "many")).length : 0);

  void fire(`/runs/${runId}/rewind`);
  while (count() === 2000) await sleep(1);
  let leftByKill = 0;
  await kill(() => {
    leftByKill = count();
  });
  const { rewound } = await api().runs.get(runId);
  // On a busy machine the kill can come just after the end.
  expect(contents(root)).toEqual(rewound && leftByKill === 0 ? {} : whole);
  if (!rewound) expect((await api().runs.rewind(runId)).files).toHaveLength(2000);
  await api().runs.undoRewind(runId);
  expect(contents(root)).toEqual(whole);
});

it("finishes deleting a thread's files after a kill", async () => {
  const { api, fire, kill } = await serve();
  const { threadId } = await api().threads.create({ workingDirectory: ".", isolation: "branch" });
  const { cwd } = await api().threads.get(threadId, { ready: true });
  const [copy] = /.*\/copies\/\w+/.exec(cwd);
  // While the test has the copy's turn, the server gets as far as the thread's rows.
  let unlock: (() => void) | undefined;
  await expect.poll(() => (unlock = tryLock(join(copy, "lock"))), patiently).toBeDefined();
  void fire(`/threads/${threadId}?force=true`, "DELETE");
  await expect.poll(async () => (await api().threads.list()).items, patiently).toEqual([]);
  await kill(() => {
    expect(existsSync(cwd)).toBe(true);
    unlock?.();
  });
  await expect.poll(() => readdirSync(dirname(copy)), patiently).toEqual([]);
});

const file = fc.constantFrom("a", "b", "c", "d", "e", "f");
const thread = fc.constantFrom(0, 1);
const step = fc.record({ file, tool: fc.constantFrom("Bash", "Write"), person: fc.option(file, { freq: 2 }) });
const move = fc.oneof(
  { weight: 2, arbitrary: fc.record({ is: fc.constantFrom("edit", "edit", "delete"), file }) },
  {
    weight: 3,
    arbitrary: fc.record({ is: fc.constant("run"), thread, steps: fc.array(step, { minLength: 1, maxLength: 3 }) }),
  },
  { weight: 1, arbitrary: fc.record({ is: fc.constant("both"), files: fc.tuple(file, file) }) },
  { weight: 1, arbitrary: fc.record({ is: fc.constant("park"), thread, file, person: file, killed: fc.boolean() }) },
  { weight: 1, arbitrary: fc.record({ is: fc.constant("crash"), thread, file, person: file }) },
  { weight: 5, arbitrary: fc.record({ is: fc.constant("rewind"), thread, which: fc.nat(2), force: fc.boolean() }) },
  { weight: 1, arbitrary: fc.record({ is: fc.constant("killedRewind"), thread, afterMs: fc.nat(80) }) },
  { weight: 3, arbitrary: fc.record({ is: fc.constant("undo"), thread }) },
);

// Every write adds a line that no other has, and names its writer. So a line that is gone shows whose bytes were lost.
it("never loses a byte of a person's or another thread's without a refusal first", async () => {
  const { root, api, start, fire, kill } = await serve();
  const happened = new Set<string>();
  let serial = 0;

  async function play(moves) {
    const { name } = await api().workspaces.create({ name: `w${serial++}` });
    const folder = join(root, name);
    const threads = [];
    while (threads.length < 2) threads.push((await api().threads.create({ workingDirectory: name })).threadId);
    const linesOf = (files) => Object.values(files).flatMap((text) => text.split("\n").filter(Boolean));
    const gone = (before, after = contents(folder)) => linesOf(before).filter((line) => !linesOf(after).includes(line));
    const person = (path) => path && appendFileSync(join(folder, path), `person.${serial++}\n`);
    const append = (tag, path) => `echo ${tag}.${serial++} >> ${path}`;
    const tags = new Map<string, string>();
    const rewinds = [[], []];
    const standing = async (index) => (await api().threads.runs(threads[index])).items.filter((run) => !run.rewound);

    async function run(index, stepsFor, meanwhile = async (_runId: string, _tag: string) => {}) {
      const [tag, before] = [`run${serial++}`, contents(folder)];
      const runId = await start(threads[index], stepsFor(tag));
      tags.set(runId, tag);
      await meanwhile(runId, tag);
      expect((await api().runs.wait(runId)).status).toBe("completed");
      expect(gone(before)).toEqual([]);
    }

    /** Undefined if it was refused, which must have changed nothing. */
    async function attempt(send, codes: string[]) {
      const before = contents(folder);
      try {
        return await send();
      } catch (error) {
        expect(codes).toContain(error.code);
        expect(contents(folder)).toEqual(before);
        if (error.code === "rewind_conflict") expect(error.details.files).not.toEqual([]);
        happened.add(error.code);
      }
    }

    function checkRewound(index, runIds, before) {
      const own = runIds.map((id) => tags.get(id));
      expect(gone(before).filter((line) => !own.includes(line.split(".")[0]))).toEqual([]);
      if (gone(before).length > 0) happened.add("rewound");
      rewinds[index].push({ runId: runIds[0], before, after: contents(folder) });
    }

    const moveOf = {
      edit: ({ file }) => person(file),
      delete: ({ file }) => rmSync(join(folder, file), { force: true }),
      run: ({ thread, steps }) =>
        run(thread, (tag) =>
          steps.map(({ file, tool, person: edited }) => () => {
            person(edited);
            return tool === "Bash" ? bash(append(tag, file)) : write(`${tag}-${serial++}`, `${tag}.${serial++}\n`);
          }),
        ),
      both: ({ files }) =>
        Promise.all(files.map((path, index) => run(index, (tag) => [bash(`${append(tag, path)}; sleep 0.5`)]))),
      park: ({ thread, file, person: edited, killed }) =>
        run(
          thread,
          (tag) => [bash(append(tag, file)), question, bash(append(tag, file))],
          async (runId) => {
            const pending = async () => (await api().approvals.list({ runId, status: "pending" })).items;
            await expect.poll(pending, patiently).toHaveLength(1);
            await (killed ? kill() : sleep(500));
            person(edited);
            await api().approvals.answer((await pending())[0].approvalId, YES);
          },
        ),
      crash: ({ thread, file, person: edited }) =>
        run(
          thread,
          (tag) => [bash(`${append(tag, file)}; sleep 20`)],
          async (_runId, tag) => {
            await expect.poll(() => contents(folder)[file] ?? "", patiently).toContain(`${tag}.`);
            await kill(() => person(edited));
          },
        ),
      async rewind({ thread, which, force }) {
        const runs = await standing(thread);
        const { runId } = runs[which % runs.length] ?? {};
        if (!runId) return;
        const before = contents(folder);
        const done = await attempt(() => api().runs.rewind(runId), ["rewind_conflict"]);
        if (done) return checkRewound(thread, done.runIds, before);
        if (!force) return;
        await api().runs.rewind(runId, { force });
        await api().runs.undoRewind(runId);
        expect(contents(folder)).toEqual(before);
        happened.add("forced");
      },
      async killedRewind({ thread, afterMs }) {
        const [{ runId } = {}] = await standing(thread);
        if (!runId) return;
        const before = contents(folder);
        void fire(`/runs/${runId}/rewind`);
        await sleep(afterMs);
        await kill();
        if ((await api().runs.get(runId)).rewound) checkRewound(thread, [runId], before);
        else expect(contents(folder)).toEqual(before);
      },
      async undo({ thread }) {
        const last = rewinds[thread].pop();
        const before = contents(folder);
        if (!last || !(await attempt(() => api().runs.undoRewind(last.runId), ["rewind_conflict", "thread_moved_on"])))
          return;
        expect(gone(before)).toEqual([]);
        expect(linesOf(contents(folder))).toEqual(expect.arrayContaining(gone(last.before, last.after)));
        happened.add("undone");
      },
    };
    for (const each of moves) {
      await moveOf[each.is](each);
      happened.add(each.is);
    }
  }

  const seed = Number(process.env.UNDO_SEED ?? 1);
  const moves = fc.array(move, { minLength: 20, maxLength: 20 });
  await fc.assert(fc.asyncProperty(fc.noBias(moves), play), { seed, numRuns: 3, endOnFailure: true });
  if (seed !== 1) return;
  const all = ["both", "park", "crash", "killedRewind", "rewound", "rewind_conflict", "forced", "undone"];
  expect([...happened]).toEqual(expect.arrayContaining(all));
}, 300_000);
