import { appendFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { git } from "../../src/workspaces/git.js";
import { Checkpoints } from "../../src/workspaces/index.js";
import { median, type Suite, timed } from "../measure.js";

const FILES = 20_000;
const FILES_PER_FOLDER = 20;
const ROUNDS = 15;

function folderOf(n: number): string {
  const folder = Math.floor(n / FILES_PER_FOLDER);
  return `package-${folder % 40}/module-${folder}`;
}

function pathOf(n: number): string {
  return `${folderOf(n)}/file-${n}.ts`;
}

export const run: Suite = async () => {
  const scratch = mkdtempSync(join(tmpdir(), "longrein-bench-"));
  const workspace = join(scratch, "workspace");
  try {
    for (let n = 0; n < FILES; n++) {
      if (n % FILES_PER_FOLDER === 0) mkdirSync(join(workspace, folderOf(n)), { recursive: true });
      writeFileSync(join(workspace, pathOf(n)), `export const value${n} = ${n};\n`.repeat(30));
    }
    const plainGit = async (): Promise<void> => {
      await git(["add", "--all"], { cwd: workspace });
      await git(["write-tree"], { cwd: workspace });
    };
    await git(["init"], { cwd: workspace });
    const plainFirst = await timed(plainGit);

    const checkpoints = new Checkpoints(join(scratch, "store"));
    let id = "";
    const snapshot = async (): Promise<void> => {
      id = await checkpoints.snapshot(workspace, `after-${id}`);
    };
    const first = await timed(snapshot);

    const [ours, plain]: [number[], number[]] = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      const [before, path] = [id, pathOf(round * 1000)];
      appendFileSync(join(workspace, path), "// changed\n");
      ours.push(await timed(snapshot));
      plain.push(await timed(plainGit));
      const changed = await checkpoints.changedPaths(workspace, before, id);
      if (changed.join() !== path) throw new Error(`The checkpoint caught [${changed.join()}] instead of ${path}.`);
    }
    const baseline = (ms: number): string => `git add and write-tree: ${ms.toFixed(0)} ms`;
    return [
      {
        measure: "Checkpoint of 20,000 files, one changed",
        value: median(ours),
        unit: "ms",
        baseline: baseline(median(plain)),
        target: 300,
      },
      { measure: "First checkpoint of 20,000 files", value: first, unit: "ms", baseline: baseline(plainFirst) },
    ];
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
};
