import { randomUUID } from "node:crypto";
import { prefixIn } from "../../engine/prefix.js";
import { type StagedResponse, stage } from "../../engine/staged-response.js";
import {
  callsIn,
  entriesBefore,
  holdsMessage,
  type NewMessage,
  resultIn,
  settledEntries,
  thinkingBefore,
  unreportedLaunches,
  withMessages,
} from "../../engine/transcript.js";
import type { SessionStoreEntry } from "../../sdk/index.js";
import { updateThread } from "../../store/threads.js";
import { Transcripts, transcriptKey } from "../../store/transcripts.js";
import type { Plan } from "../plan/types.js";
import { waitKindOf } from "../waits/kinds.js";
import { closeOpenCalls } from "./finish.js";
import type { Ending, Job } from "./job.js";
import { type Content, openingOf } from "./prompts.js";
import { blocksOf, type Call, isDelegation, type Recap } from "./recap.js";
import { prefixKeyOf } from "./session.js";

const NOT_RUN = "This call did not run, because its process stopped first. Make it again if it is still needed.";

/** How an engine is set going on a run. */
export interface Start {
  /** Empty where the conversation goes on as it stands, with nothing added. */
  content: Content;
  id?: string;
  /** Calls that the model has already asked for. They are served again, so nothing depends on it repeating itself. */
  staged?: StagedResponse;
  deliveredSteers: ReadonlySet<string>;
}

/** Whether a new engine can be served the call: the main agent's, or that of a subagent that is itself served again. */
function goesOn(call: Call, recap: Recap): boolean {
  if (call.outcome || !waitKindOf(call.toolName).outlivesEngine || (call.started && !isDelegation(call))) return false;
  const parent = recap.calls.get(call.parentToolId ?? "");
  return parent ? goesOn(parent, recap) : call.parentToolId === undefined;
}

/** A subagent in the background is settled only once its parent has the report. Until then its start is cut too. */
function agreedEntries(entries: readonly SessionStoreEntry[], calls: Recap["calls"]): SessionStoreEntry[] {
  const settled = settledEntries(entries, calls);
  const unreported = unreportedLaunches(settled).map((id) => [id, {}] as const);
  if (unreported.length === 0) return settled;
  const shorter = settledEntries(settled, new Map<string, { outcome?: unknown }>([...calls, ...unreported]));
  return shorter.length < settled.length ? agreedEntries(shorter, calls) : shorter;
}

function isModelsOwn({ parentToolId, toolName }: Call): boolean {
  return parentToolId === undefined && waitKindOf(toolName).outlivesEngine;
}

export function freshStart(job: Job, plan: Plan | undefined): Start {
  const { call } = job.brief;
  const id = `toolu_${job.run.id.replaceAll("-", "")}`;
  const calls = call ? [call] : (plan?.firstCalls ?? []);
  const staged = stage(
    calls.map(({ name, input }, index) => ({ type: "tool_use", id: id + (index || ""), name, input })),
  );
  return { content: openingOf(job, plan), id: job.run.id, staged, deliveredSteers: new Set() };
}

/**
 * Brings a run that lost its engine to a state that a new one can go on from. The log is the truth: the transcript is
 * cut back to where it agrees with the log, and what the log has beyond that is written into it. With an `ending`,
 * no call is left to be served again, so that the thread's later runs see them all.
 */
export async function recover(job: Job, plan: Plan | undefined, ending?: Ending): Promise<Start> {
  const { context, run, thread, journal, recap, calls } = job;
  // From here on, an engine that is somehow still alive cannot add to the transcript.
  journal.write((trx) => updateThread(trx, thread.id, { engine_id: null }));
  // A call that was cut short is closed only once its changes are known. With none, they can be read as the engine starts.
  if (ending || recap.openCalls.some(({ started }) => started)) await job.files.resume();
  await journal.flush();
  const sessionId = thread.session_id ?? randomUUID();
  const key = transcriptKey(thread.id, sessionId);
  const stored = (await new Transcripts(context.store.db).load(key)) ?? [];
  const earlier = entriesBefore(stored, [run.id]);
  const agreed = agreedEntries(stored.slice(earlier.length), recap.calls);

  // A subagent's calls close before the call that holds them.
  const { openCalls } = recap;
  for (const call of [
    ...openCalls.filter((each) => !isDelegation(each)),
    ...openCalls.filter(isDelegation).reverse(),
  ]) {
    const wait = await calls.waitOf(call);
    if (wait) calls.waitEnded(call, wait);
    if (!goesOn(call, recap) || plan?.spec.cloudEnv) await calls.abandon(call, NOT_RUN);
  }
  if (ending) await closeOpenCalls(job, ending);

  const cut = stored.slice(earlier.length + agreed.length);
  const entries = [...earlier, ...completed(job, plan, agreed, { sessionId, earlier, cut })];
  Object.assign(thread, { session_id: sessionId, engine_id: null });
  journal.write(async (trx) => {
    await new Transcripts(trx).replace(key, entries);
    await updateThread(trx, thread.id, { session_id: sessionId });
  });

  const fresh = freshStart(job, plan);
  const staged = recap.calls.size > 0 ? stage(recap.openCalls.filter(isModelsOwn).flatMap(blocksOf)) : fresh.staged;
  if (entries.length === earlier.length) return { ...fresh, staged };
  const deliveredSteers = new Set([...recap.steerIds].filter((id) => holdsMessage(entries, id)));
  const follows = entries.length === earlier.length + agreed.length;
  if (staged && follows && plan && prefixIn(entries)?.key === prefixKeyOf(job, plan)) {
    const answered = entries.slice(
      entries.findLastIndex(({ type, isVirtual }) => type === "assistant" && !isVirtual) + 1,
    );
    staged.thinking = { blocks: thinkingBefore(cut, recap.openCalls[0]?.toolId ?? ""), answered };
  }
  return { content: [], staged, deliveredSteers };
}

/** The run's entries, with every call that the log has settled. With no call at all, none: the run starts over. */
function completed(
  job: Job,
  plan: Plan | undefined,
  agreed: readonly SessionStoreEntry[],
  { sessionId, earlier, cut }: { sessionId: string; earlier: SessionStoreEntry[]; cut: SessionStoreEntry[] },
): SessionStoreEntry[] {
  const known = new Set(agreed.flatMap(callsIn));
  const unwritten = [...job.recap.calls.values()].filter((call) => isModelsOwn(call) && !known.has(call.toolId));
  const first = unwritten.find(({ outcome }) => outcome);
  const missing = unwritten.flatMap((call): NewMessage[] => {
    if (!call.outcome) return [];
    const result = {
      type: "tool_result",
      tool_use_id: call.toolId,
      // The log has only a result's text. The transcript has only the start of a subagent in the background.
      content: (!call.outcome.isError && !isDelegation(call) && resultIn(cut, call.toolId)) || call.outcome.output,
      is_error: call.outcome.isError,
    };
    return [
      { role: "assistant", content: [...(call === first ? thinkingBefore(cut, call.toolId) : []), ...blocksOf(call)] },
      { role: "user", content: [result] },
    ];
  });
  const isServedAgain = agreed.length > 0 && job.recap.openCalls.length > 0;
  if (known.size === 0 && missing.length === 0 && !isServedAgain) return [];
  const prompt: NewMessage[] =
    agreed.length > 0 ? [] : [{ role: "user", content: openingOf(job, plan), uuid: job.run.id }];
  return withMessages([...earlier, ...agreed], [...prompt, ...missing], { sessionId, cwd: job.folder }).slice(
    earlier.length,
  );
}
