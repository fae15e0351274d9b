import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { scratchFolder, writeFiles } from "../../../test/support/scratch.js";
import { NO_CHANGES } from "../changes/changes.js";
import { diffOf } from "../diffs/comparison.js";
import { type CheckpointsOptions, Checkpoints as Store } from "./index.js";
import { wasLeftOut } from "./store.js";
import { versionsIn } from "./versions.js";

/** With what a diff and a rewind do with it. */
class Checkpoints extends Store {
  async diff(workspace: string, from: string, to: string) {
    const edits = await this.editsBetween(workspace, from, to);
    return (await diffOf(await this.compare(workspace, { ...NO_CHANGES, edits }))).items;
  }

  async changedPaths(workspace: string, from: string, to: string) {
    return (await this.editsBetween(workspace, from, to)).map(({ path }) => path);
  }

  async restore(workspace: string, id: string, paths: string[]) {
    const { store } = this.open(workspace);
    const [manifest, saved] = [await store.manifestOf(id), await versionsIn(store, id)];
    const now = await this.read(
      workspace,
      paths.filter((path) => saved.has(path) || !wasLeftOut(manifest, path)),
    );
    const edits = Array.from(now, ([path, before]) => ({ path, before, after: saved.get(path) ?? null }));
    await this.change(workspace, { id: "restore", edits, label: "restored", commit: async () => {} });
  }
}

function setUp(files: Record<string, string | Uint8Array> = {}, options: CheckpointsOptions = {}) {
  const [workspace, store] = [scratchFolder(files), scratchFolder()];
  const checkpoints = new Checkpoints(store, options);
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
  const sh = (script: string) => execFileSync("sh", ["-ec", script], { cwd: workspace, env, stdio: "pipe" }).toString();
  let count = 0;
  const snapshot = () => checkpoints.snapshot(workspace, `label ${count++}`);
  /** Runs `script` between two snapshots, as a run would. */
  const around = async (script: string) => {
    const before = await snapshot();
    sh(script);
    const after = await snapshot();
    const paths = await checkpoints.changedPaths(workspace, before, after);
    const diff = () => checkpoints.diff(workspace, before, after);
    return { before, after, paths, diff, undo: () => checkpoints.restore(workspace, before, paths) };
  };
  return { workspace, store, checkpoints, sh, snapshot, around };
}

/** Every file and link under a folder, with its bytes and permissions. */
function contents(folder: string, prefix = ""): Record<string, string> {
  const entries = readdirSync(join(folder, prefix)).flatMap((name) => {
    const [path, stats] = [join(prefix, name), lstatSync(join(folder, prefix, name))];
    if (stats.isDirectory()) return Object.entries(contents(folder, path));
    if (stats.isSymbolicLink()) return [[path, `-> ${readlinkSync(join(folder, path))}`]];
    return [[path, `${stats.mode.toString(8)} ${readFileSync(join(folder, path), "latin1")}`]];
  });
  return Object.fromEntries(entries);
}

const COMMIT = "git add -A; git -c user.name=a -c user.email=a@example.org commit -qm one";

describe("a checkpoint", () => {
  it("shows and undoes what a shell did in a folder that is no repository", async () => {
    const { workspace, around } = setUp({ "a.txt": "one\ntwo\n", "gone/b.txt": "b\n", "run.sh": "", secret: "s" });
    const original = contents(workspace);
    const { diff, undo } = await around(
      "echo three >> a.txt; rm -r gone; mkdir -p new/deep; printf 'a\\0b' > new/deep/c.bin; chmod +x run.sh; chmod 600 secret; ln -s a.txt link",
    );

    expect(await diff()).toMatchObject([
      { path: "a.txt", status: "modified", additions: 1, deletions: 0, patch: expect.stringContaining("\n+three\n") },
      { path: "gone/b.txt", status: "deleted", deletions: 1, patch: expect.stringContaining("\n-b\n") },
      { path: "link", status: "added" },
      { path: "new/deep/c.bin", status: "added", binary: true },
      { path: "run.sh", status: "modified", patch: expect.stringContaining("new mode 100755") },
      { path: "secret", status: "modified", patch: expect.stringContaining("new mode 100600") },
    ]);
    await undo();
    expect(contents(workspace)).toEqual(original);
    expect(existsSync(join(workspace, "new"))).toBe(false);
  });

  it("starts from an empty folder, and gives the same id to the same files", async () => {
    const { around, snapshot } = setUp();
    const { before, paths, undo } = await around("echo a > a");
    expect(paths).toEqual(["a"]);
    await undo();
    expect(await snapshot()).toBe(before);
  });

  it("is still read, and built on, after someone has had git pack its store", async () => {
    const { workspace, store, sh, around, snapshot } = setUp({ a: "one" });
    const original = contents(workspace);
    const { before, after, paths, undo } = await around("echo two > a; echo new > b; chmod 600 b");
    sh(`git --git-dir ${join(store, readdirSync(store)[0])} gc --quiet`);
    expect(await snapshot()).toBe(after);
    await undo();
    expect([paths, contents(workspace)]).toEqual([["a", "b"], original]);
    expect(await snapshot()).toBe(before);
  });

  it("sees a change that keeps a file's size and time", async () => {
    const { sh, around } = setUp({ a: "one" });
    sh("touch -t 202001010000 a");
    expect((await around("printf two > a; touch -t 202001010000 a")).paths).toEqual(["a"]);
  });

  it("gives each patch to its own file, whatever the names and types", async () => {
    const { around } = setUp({ a: "file\n", 'b\t"é" *\n': "old\n", ":c": "diff --git a/x b/x\n" });
    const changes = await (
      await around('rm a; ln -s elsewhere a; for f in b*; do echo new > "$f"; done; echo last >> :c')
    ).diff();
    expect(changes).toMatchObject([
      { path: ":c", patch: expect.stringContaining("+last") },
      { path: "a", status: "modified", patch: expect.stringMatching(/-file\n[\s\S]*\+elsewhere/) },
      { path: 'b\t"é" *\n', additions: 1, patch: expect.stringContaining("+new") },
    ]);
  });

  it("shortens a long patch visibly and still counts its lines", async () => {
    const [change] = await (await setUp().around("seq 100000 > long")).diff();
    expect(change).toMatchObject({ additions: 100_000, patch: expect.stringContaining("characters left out") });
  });

  it("keeps bytes exact, leaves .git alone and runs nothing that the workspace or the user set up", async () => {
    const { workspace, sh, around } = setUp({ "crlf.txt": "a\r\nb\n$Id: x $", "lf.txt": "a\n" });
    const home = scratchFolder();
    const trap = join(home, "trap");
    writeFileSync(trap, `#!/bin/sh\ntouch ${home}/ran\n`, { mode: 0o755 });
    const config = `[core]\nautocrlf = true\nfsmonitor = ${trap}\n[filter "x"]\nclean = ${trap}\nsmudge = ${trap}\n[diff]\nexternal = ${trap}\n`;
    sh(`git init -q; ${COMMIT}; cp ${trap} .git/hooks/post-index-change`);
    writeFiles(workspace, { ".git/config": config, ".gitattributes": "* text eol=crlf ident filter=x -diff\n" });
    writeFiles(home, { ".gitconfig": config, ".config/git/ignore": "*.txt\n" });
    vi.stubEnv("HOME", home);
    vi.stubEnv("GIT_INDEX_FILE", join(workspace, ".git/index"));
    onTestFinished(() => void vi.unstubAllEnvs());
    const original = contents(workspace);

    const { diff, undo } = await around("rm crlf.txt lf.txt");
    expect(await diff()).toMatchObject([{ binary: false }, { binary: false }]);
    await undo();

    expect(contents(workspace)).toEqual(original);
    expect(existsSync(join(home, "ran"))).toBe(false);
  });

  it("holds the files of nested repositories, but not their history", async () => {
    const { workspace, sh, around } = setUp({
      "lib/a": "a",
      "lib/.gitignore": "*.o",
      "lib/inner/b": "b",
      was: "a file",
    });
    sh(`(cd lib; git init -q; ${COMMIT}); git init -q lib/inner; git init -q empty`);
    const { paths, undo } = await around(
      "echo x > lib/a; echo x > lib/a.o; rm lib/inner/b was; git init -q was; echo c > was/c",
    );
    expect(paths).toEqual(["lib/a", "lib/inner/b", "was", "was/c"]);

    await expect(undo()).rejects.toMatchObject({ code: "restore_blocked" });
    expect(readFileSync(join(workspace, "lib/a"), "utf8")).toBe("x\n");
    sh("rm -r was/.git");
    await undo();
    expect(sh("cat lib/a lib/inner/b was")).toBe("aba file");
  });

  it("leaves out ignored files, and does not delete one that merely stopped being ignored", async () => {
    const { workspace, checkpoints, around } = setUp({
      ".gitignore": ".env\ndata/\n*.log\n",
      ".env": "key",
      "data/x": "x",
      "logs/a.log": "",
    });
    expect((await around("echo x >> .env; echo y > data/y; echo z > logs/readme")).paths).toEqual(["logs/readme"]);

    const { before, paths } = await around("rm .gitignore");
    expect(paths).toEqual([".gitignore"]);
    await checkpoints.restore(workspace, before, [".gitignore", ".env", "data/x"]);
    expect(Object.keys(contents(workspace))).toEqual(expect.arrayContaining([".gitignore", ".env", "data/x"]));
  });

  it("leaves out large files and pipes, and undoes a file's growth past the limit", async () => {
    const { sh, around } = setUp({ big: "x".repeat(11), small: "x" }, { limits: { maxFileBytes: 10 } });
    const { diff, undo } = await around("printf y > big; seq 100 > small; mkfifo pipe");
    expect(await diff()).toMatchObject([{ path: "small", status: "modified" }]);
    await undo();
    expect(sh("cat big small")).toBe("yx");
  });

  it.each([{ maxFiles: 2 }, { maxNewBytes: 2 }])("refuses a workspace past %j", async (limits) => {
    await expect(setUp({ a: "a", b: "b", c: "c" }, { limits }).snapshot()).rejects.toMatchObject({
      code: "checkpoint_too_large",
    });
  });

  it("never holds an excluded folder or its own store, whatever .gitignore says", async () => {
    const workspace = scratchFolder({ ".gitignore": "!home*\n!store\n", "home[1]/token": "a" });
    const checkpoints = new Checkpoints(join(workspace, "store"), {
      exclude: [join(workspace, "home[1]"), join(workspace, "..")],
    });
    const before = await checkpoints.snapshot(workspace, "before");
    writeFiles(workspace, { "home[1]/token": "b", "home1/file": "c" });
    const after = await checkpoints.snapshot(workspace, "after");
    expect(await checkpoints.changedPaths(workspace, before, after)).toEqual(["home1/file"]);
    await expect(checkpoints.restore(workspace, before, ["home[1]/token"])).rejects.toMatchObject({ kind: "invalid" });
  });

  it("restores only the paths it is given, and none outside the workspace", async () => {
    const { workspace, checkpoints, sh, around } = setUp({ a: "a", b: "b" });
    const { before } = await around("printf A > a; printf B > b");
    await checkpoints.restore(workspace, before, ["a"]);
    expect(sh("cat a b")).toBe("aB");
    for (const path of ["../no-such-file", ".git/config", "x//y", ""]) {
      await expect(checkpoints.restore(workspace, before, [path])).rejects.toMatchObject({ kind: "invalid" });
    }
  });

  it("never writes or deletes through a link", async () => {
    const outside = scratchFolder({ a: "outside", b: "outside", c: "outside" });
    const { workspace, checkpoints, around } = setUp({ "dir/a": "a", file: "f", hard: "h" });
    const [original, untouched] = [contents(workspace), contents(outside)];
    const { before, undo } = await around(
      `rm -r dir file hard; ln -s ${outside} dir; ln -s ${outside}/a file; ln ${outside}/c hard`,
    );

    await expect(checkpoints.restore(workspace, before, ["dir/a"])).rejects.toMatchObject({ code: "restore_blocked" });
    await checkpoints.restore(workspace, before, ["dir/b"]);
    await undo();

    expect(contents(workspace)).toEqual(original);
    expect(contents(outside)).toEqual(untouched);
  });

  it("undoes and redoes any mix of files, folders, links and modes", async () => {
    const path = fc.constantFrom("a", "a/b", "a/b/c", "d", "d/e");
    const step = fc.tuple(path, fc.constantFrom("echo $$ > @", "ln -s ../d @", "echo x > @; chmod 750 @", "true"));
    const script = fc.array(step, { minLength: 1, maxLength: 4 }).map((steps) =>
      steps
        .map(([at, make]) => {
          const parents = ["a", "a/b", "d"].filter((parent) => at.startsWith(`${parent}/`));
          const folders = parents.map((p) => `{ [ -d ${p} ] && [ ! -L ${p} ]; } || { rm -f ${p}; mkdir ${p}; };`);
          return `${folders.join(" ")} rm -rf ${at}; ${make.replaceAll("@", at)}`;
        })
        .join("\n"),
    );
    const { workspace, checkpoints, around } = setUp();
    const property = fc.asyncProperty(script, async (commands) => {
      const original = contents(workspace);
      const { after, paths, undo } = await around(commands);
      const changed = contents(workspace);
      await undo();
      expect(contents(workspace)).toEqual(original);
      await checkpoints.restore(workspace, after, paths);
      expect(contents(workspace)).toEqual(changed);
    });
    await fc.assert(property, { seed: 1, numRuns: 20, endOnFailure: true });
  }, 60_000);
});

describe("the store", () => {
  it("serves several users at once, from its first use", async () => {
    const { workspace, store } = setUp({ a: "a" });
    const ids = await Promise.all([1, 2, 3, 4, 5].map((n) => new Checkpoints(store).snapshot(workspace, `l${n % 2}`)));
    expect(new Set(ids).size).toBe(1);
  });

  it("is not stopped by what a killed process left behind", async () => {
    const { store, snapshot, around } = setUp({ a: "a" });
    await snapshot();
    for (const path of Object.keys(contents(store))) {
      if (/\/(?:refs|cache)\//.test(path)) writeFileSync(join(store, `${path}.lock`), "");
      if (path.includes(".git/cache/")) writeFileSync(join(store, path), "torn");
    }
    writeFiles(join(store, readdirSync(store)[0]), { "index.lock": "", "scratch/work-1/index.lock": "" });
    expect((await around("echo b > a")).paths).toEqual(["a"]);
  });

  it("frees what is forgotten and keeps the rest", async () => {
    const { workspace, store, checkpoints, sh, snapshot, around } = setUp({ a: "a" });
    const { before, after } = await around("printf b > a");
    sh("printf c > a");
    await snapshot();
    sh(`find ${store} -path '*/objects/*' -type f -exec touch -t 202001010000 {} +`);

    await checkpoints.forget(workspace, ["label 0", "never used"]);
    await expect(checkpoints.diff(workspace, before, after)).rejects.toMatchObject({
      kind: "not_found",
      code: "checkpoint_missing",
    });
    await checkpoints.restore(workspace, after, ["a"]);
    expect(sh("cat a")).toBe("b");

    await checkpoints.forget(workspace, ["label 1", "label 2", "restored"]);
    sh(`find ${store} -path '*/objects/*' -type f -exec touch -t 202001010000 {} +`);
    await checkpoints.forget(workspace, []);
    expect(Object.keys(contents(store)).filter((path) => path.includes("/objects/"))).toEqual([]);
    expect(await snapshot()).toBe(after);
  });

  it("names a checkpoint that it does not have", async () => {
    const { workspace, store, checkpoints, snapshot } = setUp();
    const id = await snapshot();
    const missing = { code: "checkpoint_missing" };
    await expect(checkpoints.changedPaths(workspace, id, "--all")).rejects.toMatchObject(missing);
    rmSync(store, { recursive: true });
    await expect(checkpoints.restore(workspace, id, [])).rejects.toMatchObject(missing);
  });
});
