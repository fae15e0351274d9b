import type { Diffs } from "../../protocol/api.js";
import { diffFormatSchema, diffQuerySchema } from "../../protocol/changes.js";
import { parseRequest } from "../../protocol/parse.js";
import { runsFrom } from "../../store/runs.js";
import type { ThreadRow } from "../../store/threads.js";
import { treesOf } from "../../workspaces/copies/compare.js";
import { type Comparison, diffOf, exportOf } from "../../workspaces/diffs/comparison.js";
import type { Actor } from "../actor.js";
import { UNSAVED } from "../changes/labels.js";
import { changesOf, requireCheckpoints } from "../changes/run-changes.js";
import type { Context } from "../context.js";
import { withCopy } from "../copies/threads.js";
import { folderOf } from "../plan/folder.js";
import { runFor, threadFor } from "./access.js";

const MEDIA_TYPES = { patch: "text/x-patch", zip: "application/zip" };

async function compareThread(context: Context, thread: ThreadRow, wholeFiles: boolean): Promise<Comparison> {
  const runs = (await runsFrom(context.store.db, thread.id, 1)).filter(({ rewound }) => !rewound);
  const changes = await changesOf(context, thread, runs, { late: true });
  if (thread.branch) {
    // A copy's trees hold large files too.
    const unseen = changes.unseen.filter(({ reason }) => reason === "ignored");
    const trees = await withCopy(context, thread, (copy) => treesOf(copy, { wholeFiles }));
    return { trees, unseen, unwatched: changes.unwatched };
  }
  // A run with no checkpoint may have changed anything.
  const unwatched = runs.some((run) => run.checkpoint_before === UNSAVED) ? ["./"] : changes.unwatched;
  return context.checkpoints.compare(folderOf(thread), { ...changes, unwatched });
}

function streamOf(chunks: AsyncGenerator<Uint8Array>): ReadableStream<Uint8Array> {
  const source = {
    async pull(controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> {
      const { done, value } = await chunks.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: async (): Promise<void> => void (await chunks.return(undefined)),
  };
  // Git starts only when someone reads.
  return new ReadableStream(source, { highWaterMark: 0 });
}

function diffsOf(compare: (id: string, isExport: boolean) => Promise<Comparison>): Diffs {
  return {
    async diff(id, query = {}) {
      const options = parseRequest(diffQuerySchema, query);
      return diffOf(await compare(id, false), options);
    },
    async exportDiff(id, wanted) {
      const format = parseRequest(diffFormatSchema, wanted);
      const chunks = exportOf(await compare(id, true), format);
      return new Response(streamOf(chunks), { headers: { "content-type": MEDIA_TYPES[format] } });
    },
  };
}

export function runDiffs(context: Context, actor: Actor): Diffs {
  return diffsOf(async (runId) => {
    const { run, thread } = await runFor(context, actor, "read", runId);
    requireCheckpoints([run]);
    return context.checkpoints.compare(folderOf(thread), await changesOf(context, thread, [run], { late: false }));
  });
}

export function threadDiffs(context: Context, actor: Actor): Diffs {
  return diffsOf(async (threadId, isExport) =>
    compareThread(context, await threadFor(context, actor, "read", threadId), isExport),
  );
}
