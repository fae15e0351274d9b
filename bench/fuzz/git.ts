// Where git reads the same bytes, it is the judge. It works in a scratch repository with no hooks and no remote.
import { deepEqual, equal, ok } from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pointedAt, worktreeIn } from "../../src/box/git-files.js";
import { submodulesIn, trackedIn } from "../../src/box/git-index.js";
import { ConfigFiles, configText } from "../../src/box/planted/config-file.js";
import { isHarmlessSetting, isLfsHook } from "../../src/box/planted/harmless.js";
import { namedAfter, unnamedBranch } from "../../src/workspaces/copies/branch-name.js";
import { compareTrees } from "../../src/workspaces/diffs/compare.js";
import { intentOfPost, packet } from "./egress.js";
import { shared, type Target } from "./target.js";

const NO_ID = "0".repeat(40);
/** The blob `a`, to which a ref outside `refs/heads` may point. */
const BLOB = "2e65efe2a145dda7ee51d1741299f848e5bf752e";
const PACK_START = Buffer.from("PACK\0\0\0\x02\0\0\0\0", "latin1");
const EMPTY_PACK = Buffer.concat([PACK_START, createHash("sha1").update(PACK_START).digest()]);

function gitIn(folder: string, args: string[], input: string | Buffer = ""): { out: string; isFine: boolean } {
  const env = { PATH: process.env.PATH, GIT_DIR: folder, GIT_CONFIG_NOSYSTEM: "1" };
  const { stdout, status } = spawnSync("git", args, { cwd: folder, env, input, encoding: "utf8" });
  return { out: stdout, isFine: status === 0 };
}

const repository = shared(async (folder) => {
  const path = join(folder, "bare.git");
  mkdirSync(path);
  gitIn(path, ["init", "--bare", "--template="]);
  gitIn(path, ["hash-object", "-w", "--stdin"], "a");
  return { path, close: async (): Promise<void> => rmSync(path, { recursive: true }) };
});

/** An index as gitformat-index(5) lays it out. In version 4, each name goes on from the one before. */
export function indexOf(version: 2 | 4, names: readonly string[]): Buffer {
  const head = Buffer.alloc(12, "DIRC");
  head.writeUInt32BE(version, 4);
  head.writeUInt32BE(names.length, 8);
  let length = 0;
  const entries = names.map((name) => {
    length = name.length + (version === 4 ? length : 0);
    const entry = Buffer.alloc(version === 4 ? 64 + name.length : (name.length + 70) & ~7);
    entry.writeUInt32BE(0o160000, 24);
    entry.writeUInt16BE(Math.min(length, 0xfff), 60);
    entry.write(name, version === 4 ? 63 : 62);
    return entry;
  });
  return Buffer.concat([head, ...entries, Buffer.alloc(20)]);
}

export const GIT: Target[] = [
  {
    name: "push",
    // A packet to a line. One that begins with `!` is sent with no length of ours.
    samples: [
      `${NO_ID} ${BLOB} refs/tags/a\0 report-status\n${NO_ID} ${BLOB} refs/notes/b`,
      `shallow ${BLOB}\n${BLOB} ${NO_ID} refs/tags/old\0report-status\n!${packet(`${NO_ID} ${BLOB} refs/tags/c`)}`,
    ],
    tokens: ["\n", "\n!0000", "\n!0001", "push-cert\0", " ", "refs/tags/", NO_ID, "\0", "push-options", "A"],
    async run(text, folder) {
      const packets = text.split("\n").map((line) => (line.startsWith("!") ? line.slice(1) : packet(line)));
      const body = Buffer.concat([Buffer.from(`${packets.join("")}0000`), EMPTY_PACK]);
      const intent = await intentOfPost("/git-receive-pack", "application/x-git-receive-pack-request", body);
      if (!intent) return;
      const { path } = await repository(folder);
      rmSync(join(path, "refs"), { recursive: true });
      mkdirSync(join(path, "refs/tags"), { recursive: true });
      writeFileSync(join(path, "refs/tags/old"), `${BLOB}\n`);
      gitIn(path, ["receive-pack", "--stateless-rpc", "."], body);
      const now = gitIn(path, ["for-each-ref", "--format=%(refname)"]).out.split("\n").filter(Boolean);
      const { refs = [], deletes = [] } = intent.kind === "push" ? intent : {};
      for (const ref of now) ok(ref === "refs/tags/old" || refs.includes(ref), `Git made ${ref} unseen.`);
      ok(now.includes("refs/tags/old") || deletes.includes("refs/tags/old"), "Git deleted a ref unseen.");
    },
  },
  {
    name: "git-index",
    samples: [indexOf(2, ["a", "lib/b"]), indexOf(4, ["lib", "-a", "-b"])].map((bytes) => bytes.toString("latin1")),
    tokens: ["\xff", "\x0f\xff", "\x80", "\x04", "a", indexOf(4, ["a".repeat(4096)]).toString("latin1", 12, 4172)],
    run(text, folder) {
      writeFileSync(join(folder, "index"), text, "latin1");
      const listed = [...trackedIn(folder), ...submodulesIn(folder)];
      ok(listed.join("").length <= 300 * text.length, "The names take far more room than the file.");
    },
  },
  {
    name: "git-config",
    samples: ['[core]\n\tworktree = "../a"\n\tbare\n[remote "a.b"]\n\turl = "x\\ty\\"" ; note\n\turl = b\\\nc\n'],
    tokens: ["\n", " ", '"', "\\n", "\\b", "\\", "[include]\npath=a\n", "[a.B]\n", '[a ""]\n', "worktree = ", "\r"],
    async run(text, folder) {
      worktreeIn(text);
      pointedAt(folder, text, "[core]");
      isLfsHook("pre-push", text);
      const files = new ConfigFiles(folder);
      const config = await files.parse(Buffer.from(text));
      // A key before any section is of no use to git, and is not written again.
      const settings = [...(config ?? [])].flatMap(([key, values]) => (/^[^.]+\./.test(key) ? { key, values } : []));
      for (const { key, values } of settings) isHarmlessSetting(key, values[0] ?? null);
      const again = await files.parse(Buffer.from(configText(settings)));
      deepEqual(
        [...(again ?? [])],
        settings.map(({ key, values }) => [key, values]),
      );
    },
  },
  {
    name: "diff",
    // A file's name, a bar, and its content.
    samples: ["src/a b.txt|one\ntwo\n", "-x|diff --git a/z b/z\n1\t1\tz\n"],
    tokens: ["\ndiff --git ", "\n", "\t", "1\t1\t", ":(top)", "*", "é", "\0"],
    async run(text, folder) {
      const [given = "", ...content] = Buffer.from(text).toString().split("|");
      const name = given.replaceAll("/", "_").slice(0, 80);
      if (/^(\.{0,2}|z|\.git)$|\0/i.test(name)) return;
      const { path } = await repository(folder);
      const blob = gitIn(path, ["hash-object", "-w", "--stdin"], content.join("|")).out.trim();
      const treeOf = (entries: string): string => gitIn(path, ["mktree", "-z"], entries).out.trim();
      const [from, to] = [treeOf(""), treeOf(`100644 blob ${blob}\t${name}\u0000100644 blob ${BLOB}\tz\0`)];
      const trees = { repository: { cwd: path, env: { GIT_DIR: path } }, from, to };
      const changes = await compareTrees(trees, { renames: true });
      deepEqual(changes.map((change) => change.path).sort(), [name, "z"].sort());
      for (const { path, patch } of changes) ok(patch.includes(`..${(path === "z" ? BLOB : blob).slice(0, 7)}`), patch);
      equal(changes.find((change) => change.path === "z")?.additions, 1);
    },
  },
  {
    name: "branch-name",
    samples: ["Fix the café's menu", "修复 登录.lock"],
    tokens: ["..", "@{", ".lock", "\u0301", "ﷺ", "𝐀", "-", "\u{20000}"],
    async run(text, folder) {
      const branch = namedAfter(unnamedBranch("0123456789"), text.slice(0, 200));
      const { path } = await repository(folder);
      // Git takes a longer name than a disk does.
      ok(gitIn(path, ["update-ref", `refs/tags/${branch}`, BLOB]).isFine, `Git refuses ${branch}.`);
      equal(readFileSync(join(path, "refs/tags", branch), "utf8").trim(), BLOB);
    },
  },
];
