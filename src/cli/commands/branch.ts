import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { Command } from "commander";
import type { LongreinApi } from "../../protocol/api.js";
import { flagsOf } from "../control-options.js";
import { usageError } from "../exit.js";
import { serverOption, type Whereabouts } from "../server-option.js";
import { describeBranch } from "../terminal/branch.js";
import { note, print, printJson, warn } from "../terminal/output.js";
import { visible } from "../terminal/text.js";

interface Options extends Whereabouts {
  json?: boolean;
  force?: boolean;
  undo?: boolean;
  zip?: boolean;
  base?: string;
  keepConflicts?: boolean;
}

type Action = (threads: LongreinApi["threads"], threadId: string, options: Options) => Promise<void>;

export function registerBranch(program: Command): void {
  const branch = program.command("branch").description("review and bring home the work of a thread on its own branch");
  const command = (name: string, description: string, action: Action): Command =>
    branch
      .command(name)
      .description(description)
      .argument("<thread>", "the thread's id")
      .option("--config <file>", "the settings file")
      .addOption(serverOption())
      .action(async (threadId: string, options: Options) => {
        const { withWorkspaceOf } = await import("../connect.js");
        await withWorkspaceOf(threadId, options, ({ api }) => action(api.threads, threadId, options));
      });

  branch
    .command("list")
    .description("list the threads that have a branch, the most recently active first")
    .option("--config <file>", "the settings file")
    .addOption(serverOption())
    .option("--json", "write one JSON object per thread")
    .action(list);
  command("status", "list what it changed, and say whether that is applied or pushed", status).option(
    "--json",
    "write one JSON object",
  );
  command("patch", "write all that it changed, as a patch that git apply takes", patch).option(
    "--zip",
    "write a zip of the changed files instead",
  );
  command("apply", "merge its work into the workspace's files", apply)
    .option("--undo", "take the last apply back")
    .option("--force", "with --undo: although later edits conflict, which are then kept as FILE.orig")
    .option("--json", "write one JSON object");
  command("update", "merge in what its base has gained", update)
    .option("--base <name>", "merge this branch, tag or commit instead, and make it the base")
    .option("--keep-conflicts", "leave conflicts marked in the thread's files, for the agent to settle")
    .option("--json", "write one JSON object");
  command("delete", "delete the thread and its copy", remove).option(
    "--force",
    "although its work is neither applied nor pushed",
  );
}

async function list(options: Options): Promise<void> {
  const [{ withRecordsAt }, { everyItem }] = await Promise.all([
    import("../connect.js"),
    import("../../util/pages.js"),
  ]);
  await withRecordsAt(options, async ({ api }) => {
    let count = 0;
    for await (const thread of everyItem((page) => api.threads.list({ ...page, isolation: "branch" }))) {
      const { threadId, status, branch, workingDirectory } = thread;
      if (options.json) printJson(thread);
      else print(visible(`${threadId}  ${status.padEnd(9)}  ${branch}  ${workingDirectory}`));
      count++;
    }
    if (count === 0) note("No thread has a branch of its own. Start one with: longrein run --branch PROMPT");
  });
}

const status: Action = async (threads, threadId, { json }) => {
  const found = await threads.branch(threadId);
  const [{ cwd }, { items }] = await Promise.all([threads.get(threadId), threads.diff(threadId, { patches: false })]);
  if (json) return printJson({ ...found, cwd, files: items.map(({ path }) => path) });
  print(describeBranch(found));
  print(visible(cwd));
  for (const { status, path } of items) print(`  ${status.padEnd(8)}  ${visible(path)}`);
};

const patch: Action = async (threads, threadId, { zip }) => {
  const { body } = await threads.exportDiff(threadId, zip ? "zip" : "patch");
  if (body) await pipeline(Readable.from(body), process.stdout, { end: false });
};

const apply: Action = async (threads, threadId, { undo, force, json, server }) => {
  if (force && !undo) throw usageError("--force goes with --undo. An apply never overwrites your own edits.");
  const done = await (undo ? threads.undoApply(threadId, { force }) : threads.apply(threadId));
  if (json) return printJson(done);
  for (const path of done.files) print(visible(path));
  if (done.files.length === 0) note("The workspace needed no change.");
  else if (!undo)
    note(`Applied, and not committed. To take it back: longrein branch apply --undo ${threadId}${flagsOf({ server })}`);
};

const update: Action = async (threads, threadId, { base, keepConflicts, json }) => {
  const done = await threads.updateBranch(threadId, { base, keepConflicts });
  if (json) return printJson(done);
  for (const path of done.files) print(visible(path));
  note(`The branch has its base up to ${done.baseCommit.slice(0, 12)}.`);
  if (done.conflicts.length > 0) warn(`Ask the agent to settle the conflicts in ${done.conflicts.join(", ")}.`);
};

const remove: Action = (threads, threadId, { force }) => threads.delete(threadId, { force });
