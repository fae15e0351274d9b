import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { Command } from "commander";
import type { LongreinApi } from "../../protocol/api.js";
import { DOUBTS } from "../../protocol/doubts.js";
import { codeOf, LongreinError } from "../../protocol/errors.js";
import type { Rewind } from "../../protocol/runs.js";
import { flagsOf } from "../control-options.js";
import { usageError } from "../exit.js";
import { serverOption, type Whereabouts } from "../server-option.js";
import { note, print, printJson, warn } from "../terminal/output.js";
import { visible } from "../terminal/text.js";

interface Options extends Whereabouts {
  json?: boolean;
  patch?: boolean;
  undo?: boolean;
  force?: boolean;
  keep?: string[];
  dryRun?: boolean;
}

type Action = (api: LongreinApi, id: string, options: Options) => Promise<void>;

export function registerUndo(program: Command): void {
  const command = (name: string, description: string, action: Action): Command =>
    program
      .command(name)
      .description(description)
      .option("--config <file>", "the settings file")
      .addOption(serverOption())
      .option("--json", "write one JSON object")
      .action(async (id: string, options: Options) => {
        const { withRecordsAt } = await import("../connect.js");
        await withRecordsAt(options, ({ api }) => action(api, id, options));
      });
  command("diff", "list the files that a run, or a whole thread, changed", diff)
    .argument("<id>", "a run's id or a thread's")
    .option("--patch", "write a patch that git apply takes instead");
  command("rewind", "put the files and the conversation back to before a run", rewind)
    .argument("<id>", "a run's id, or a thread's for its last run")
    .option("--undo", "take a rewind back")
    .option("--dry-run", "change nothing, and list what would be done")
    .option("--force", "go ahead where files may hold someone else's work")
    .option("--keep <file...>", "leave these files as they are");
}

async function isRun({ runs }: LongreinApi, id: string): Promise<boolean> {
  try {
    return Boolean(await runs.get(id));
  } catch (error) {
    if (codeOf(error) === "run_not_found") return false;
    throw error;
  }
}

const diff: Action = async (api, id, { patch, json }) => {
  const diffs = (await isRun(api, id)) ? api.runs : api.threads;
  if (patch) {
    const { body } = await diffs.exportDiff(id, "patch");
    return body ? pipeline(Readable.from(body), process.stdout, { end: false }) : undefined;
  }
  const found = await diffs.diff(id, { patches: json === true });
  if (json) return printJson(found);
  const { items, unseen = [], unwatched = [] } = found;
  for (const { status, path, doubt } of items)
    print(`${status.padEnd(8)}  ${visible(path)}${doubt ? `  (${DOUBTS[doubt]})` : ""}`);
  for (const { status, path, reason } of unseen)
    print(`${status.padEnd(8)}  ${visible(path)}  (${reason.replace("_", " ")}, so it cannot be shown or undone)`);
  if (items.length + unseen.length === 0) note("No change was seen.");
  if (unwatched.length > 0) note(`A change in these may have gone unnoticed: ${visible(unwatched.join(", "))}`);
};

/** The thread's last run, or for an undo the first of those that were rewound after that. */
async function runOfThread({ threads }: LongreinApi, threadId: string, undo: boolean): Promise<string> {
  const { everyItem } = await import("../../util/pages.js");
  let later: string | undefined;
  for await (const { runId, rewound } of everyItem((page) => threads.runs(threadId, page))) {
    if (!rewound && !undo) return runId;
    if (!rewound) break;
    later = runId;
  }
  if (undo && later) return later;
  throw usageError(`Thread ${threadId} has no ${undo ? "rewind to undo" : "run to rewind"}.`);
}

function describeConflicts({ conflicts = [] }: Rewind): string {
  return conflicts.map(({ path, reason }) => `  ${visible(path)}: ${DOUBTS[reason]}`).join("\n");
}

async function mayGoAhead(plan: Rewind): Promise<boolean> {
  const { hasTerminal, Keyboard } = await import("../terminal/keyboard.js");
  warn(`These files may hold someone else's work:\n${describeConflicts(plan)}`);
  return hasTerminal() && /^y(es)?$/i.test((await new Keyboard().read("Put them back too? [y/N] "))?.trim() ?? "");
}

const rewind: Action = async (api, id, { undo = false, force, keep, dryRun, json, server }) => {
  const runId = (await isRun(api, id)) ? id : await runOfThread(api, id, undo);
  const send = undo ? api.runs.undoRewind : api.runs.rewind;
  const done = await send(runId, { force, keep, dryRun }).catch(async (error: unknown) => {
    if (codeOf(error) !== "rewind_conflict") throw error;
    if (await mayGoAhead(await send(runId, { keep, dryRun: true }))) return send(runId, { keep, force: true });
    const message = "Nothing was changed. Spare them with --keep, or go ahead with --force, which can be undone.";
    throw new LongreinError("conflict", "rewind_conflict", message);
  });
  if (json) return printJson(done);
  for (const path of done.files) print(visible(path));
  if (dryRun && done.conflicts) warn(`These would take --force:\n${describeConflicts(done)}`);
  const stay = [...(done.kept ?? []), ...(done.unseen ?? []).map(({ path }) => path)];
  if (stay.length > 0) note(`Left as they are: ${visible(stay.join(", "))}`);
  const runs = done.runIds.length === 1 ? "1 run" : `${done.runIds.length} runs`;
  if (dryRun) note(`Nothing was changed. It would ${undo ? "bring back" : "rewind"} ${runs}.`);
  else
    note(
      undo
        ? `Brought back ${runs}.`
        : `Rewound ${runs}. To take it back: longrein rewind --undo ${runId}${flagsOf({ server })}`,
    );
};
