// A command keeps swapping a folder for a link to one outside, while Longrein works there from outside the box.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { scratchFolder } from "../../test/support/scratch.js";
import { copyTree } from "../util/copy-tree.js";
import { Checkpoints } from "./checkpoints/index.js";
import { scanFiles } from "./copies/scan.js";
import { CopyStore } from "./copies/store.js";
import { Workspaces } from "./workspaces.js";

const NAMES = Array.from({ length: 60 }, (_, index) => `f${index}`);
const MARKER = "from outside";
const filesOf = (text, folder = "") => Object.fromEntries(NAMES.map((name) => [folder + name, text]));
const ROUNDS = 8;

/** Each state lasts about as long as a few files take. The folder waits in `aside`, on the same disk. */
const SWAPPER = `
const { renameSync, symlinkSync, rmSync } = require("node:fs");
const [place, outside, aside] = process.argv.slice(1);
const pause = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, Math.random());
const attempt = (step) => { try { step(); } catch {} };
for (console.log("swapping"); ; ) {
  attempt(() => renameSync(place, aside));
  attempt(() => symlinkSync(outside, place));
  pause();
  attempt(() => rmSync(place, { recursive: true }));
  attempt(() => renameSync(aside, place));
  pause();
}`;

async function setUp(outsideFiles = filesOf(MARKER)) {
  const [workspace, outside] = [scratchFolder(filesOf("its own one!", "sub/")), scratchFolder(outsideFiles)];
  const args = ["-e", SWAPPER, join(workspace, "sub"), outside, join(scratchFolder(), "aside")];
  const startSwapping = async () => {
    const swapper = spawn(process.execPath, args, { env: {} });
    const ended = once(swapper, "exit");
    onTestFinished(async () => void (await (swapper.kill("SIGKILL") && ended)));
    await once(swapper.stdout, "data");
  };
  return { workspace, outside, startSwapping };
}

it("takes a checkpoint with a git that can open no file outside", async () => {
  const [workspace, outside] = [scratchFolder({ "a.txt": "" }), scratchFolder({ ignored: "a.txt" })];
  const checkpoints = new Checkpoints(scratchFolder());
  const { store } = checkpoints.open(workspace);
  await store.create();
  // A git that could read this list would leave the file out.
  await store.git(["config", "core.excludesFile", join(outside, "ignored")]);
  expect(await store.git(["ls-tree", "--name-only", await checkpoints.snapshot(workspace, "label")])).toBe("a.txt\n");
});

it("takes nothing from outside into a copy's store, which the task can read", async () => {
  const { workspace, startSwapping } = await setUp();
  const store = new CopyStore(scratchFolder());
  await store.create([], { lfs: false });
  await store.clearScratch();
  await startSwapping();
  for (let round = 0; round < ROUNDS; round++)
    await scanFiles(store, { top: workspace, prefix: "", hidden: [] }, store.scratch()).catch(() => {});
  expect(await store.git(["cat-file", "--batch-all-objects", "--batch"])).not.toContain(MARKER);
});

it("writes nothing outside when files are put in place", async () => {
  const { workspace, outside, startSwapping } = await setUp({});
  const checkpoints = new Checkpoints(scratchFolder());
  const after = (await checkpoints.read(workspace, ["sub/f0"])).get("sub/f0");
  const untouched = statSync(outside, { bigint: true }).mtimeNs;
  await startSwapping();
  for (let round = 0; round < ROUNDS * 4; round++) {
    const edits = NAMES.slice(0, 5).map((name) => ({ path: `sub/${round}-${name}`, before: null, after }));
    await checkpoints.change(workspace, { id: "put", edits, label: "put", commit: async () => {} }).catch(() => {});
  }
  expect(statSync(outside, { bigint: true }).mtimeNs).toBe(untouched);
});

it("copies nothing from outside", async () => {
  const { workspace, startSwapping } = await setUp();
  await startSwapping();
  const copies = scratchFolder();
  for (let round = 0; round < ROUNDS * 4; round++) await copyTree(workspace, join(copies, String(round)));
  const texts = execFileSync("grep", ["-rh", "", copies], { encoding: "utf8" }).trimEnd().split("\n");
  expect(new Set(texts)).toEqual(new Set(["its own one!"]));
});

it("fills a new workspace where no command can reach it", async () => {
  const [root, recordsFolder] = [scratchFolder(), scratchFolder()];
  const { ZipFile } = await import("yazl");
  const zip = new ZipFile();
  zip.addBuffer(Buffer.from("text"), "a.txt");
  zip.end();
  const seen = [];
  const onProgress = () => seen.push(readdirSync(root));
  const bytes = Buffer.concat(await zip.outputStream.toArray());
  await new Workspaces(root, { recordsFolder }).importZip("new", bytes, { onProgress });
  expect(seen).toEqual([[], []]);
  expect(readFileSync(join(root, "new/a.txt"), "utf8")).toBe("text");
});
