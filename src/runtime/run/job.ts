import type { Failure } from "../../engine/failures.js";
import type { ContextUse } from "../../protocol/events.js";
import type { Image } from "../../protocol/runs.js";
import type { StoredRequest } from "../../store/records.js";
import { claimRun, type RunRow, readRequest } from "../../store/runs.js";
import { spentByRuns } from "../../store/spending.js";
import { findThread, type ThreadRow } from "../../store/threads.js";
import { NOTHING_SPENT } from "../../util/spent.js";
import type { Context } from "../context.js";
import { tokensOf } from "../definitions/environment.js";
import { type Author, authorOf } from "../people/authors.js";
import { type Brief, briefOf } from "../plan/brief.js";
import { folderOf } from "../plan/folder.js";
import { formsOf } from "../redact.js";
import { vaultSecretsOf } from "../vaults/credentials.js";
import { CallRecorder } from "./call-recorder.js";
import { FileRecorder } from "./file-recorder.js";
import { Journal } from "./journal.js";
import { Recap } from "./recap.js";

/** A run that this process has claimed, with all that is needed to work on it. */
export interface Job {
  readonly context: Context;
  readonly run: RunRow;
  readonly thread: ThreadRow;
  readonly brief: Brief;
  /** Where the thread's files are. */
  readonly folder: string;
  readonly images: Image[] | undefined;
  /** Of the commits that its commands make. */
  readonly author: Author;
  /** It was another process's until this claim. */
  readonly inherited: boolean;
  /** Writes its log. */
  readonly journal: Journal;
  /** What its log says so far. */
  readonly recap: Recap;
  /** Writes the steps of its tool calls, through the journal. */
  readonly calls: CallRecorder;
  /** Writes which files they change, likewise. */
  readonly files: FileRecorder;
}

export type Ending = { context?: ContextUse } & (
  | { kind: "completed"; text: string; output?: unknown }
  | ({ kind: "failed" } & Failure)
  | { kind: "cancelled" }
);

/** The run lets go of its engine and goes on later. `reason` is what `run.resumed` will say. */
export interface Pause {
  kind: "paused";
  reason: string;
  crashed?: boolean;
  /** Nothing of it can go on before an answer comes. */
  parked?: boolean;
}

/** Undefined if the run has changed hands or ended since it was `seen`. The request is for making its plan. */
export async function claimJob(
  context: Context,
  seen: RunRow,
): Promise<{ job: Job; request: StoredRequest } | undefined> {
  const { db } = context.store;
  const run = await claimRun(db, seen, context.processId);
  if (!run) return undefined;
  const [thread, { request, images }, recap, spending] = await Promise.all([
    findThread(db, run.thread_id),
    readRequest(db, run.id),
    Recap.read(db, run.id, run.next_seq),
    spentByRuns(db, run.next_seq > 0 ? [run.id] : []),
  ]);
  if (!thread) return undefined;
  const secrets = formsOf([...(await vaultSecretsOf(context, thread)), ...tokensOf(context.settings, thread)]);
  const journal = new Journal(context, run, thread, recap, spending.get(run.id) ?? NOTHING_SPENT, secrets);
  const job = {
    context,
    run,
    thread,
    brief: briefOf(request),
    folder: folderOf(thread),
    images,
    author: await authorOf(db, request.personId),
    inherited: seen.owner !== context.processId,
    journal,
    recap,
    calls: new CallRecorder(context.store, journal),
    files: new FileRecorder(context, journal, folderOf(thread)),
  };
  return { job, request };
}
