// What there is to say of a subject, and to whom. No prompt, title, input, output or error text is used, since any of
// them may hold a secret or a file's content.
import { basename } from "node:path";
import { hasPassed } from "../../flows/passed.js";
import type { NotificationChannel, NotificationEvent, PushMessage } from "../../protocol/notifications.js";
import { NO_WORKSPACE } from "../../protocol/own-folder.js";
import { toolLabel } from "../../protocol/tool-labels.js";
import { type Actor, hasScopeAt } from "../../runtime/actor.js";
import type { Context } from "../../runtime/context.js";
import { mayAnswer } from "../../runtime/people/answering.js";
import { QUESTION_TOOL } from "../../runtime/waits/kinds.js";
import { findFlowRun } from "../../store/flows.js";
import { describeRun, findRun, readRequest } from "../../store/runs.js";
import { startersOf } from "../../store/steers.js";
import { findThread, type ThreadRow } from "../../store/threads.js";
import { findWait } from "../../store/waits.js";
import type { Setback } from "../setbacks.js";
import { actorNamed } from "./holders.js";
import type { Subject } from "./store.js";

export interface News {
  event: NotificationEvent;
  tenant: string | null;
  message: PushMessage;
  isFor(actor: Actor, about: NotificationChannel["about"]): Promise<boolean>;
}

/** A flow run that goes on has none yet. Undefined if there is none, or it is no longer true. */
type Found = News | "later" | undefined;

interface Work extends Pick<ThreadRow, "agent" | "workspace" | "tenant"> {
  starters: readonly string[];
}

function inWords({ agent, workspace, starters: [by] }: Work): string {
  return `Agent ${agent}${workspace === NO_WORKSPACE ? "" : ` in ${basename(workspace)}`}, started by ${by}.`;
}

/** Each tenant has names of its own. */
function isStarter(actor: Actor, { starters, tenant }: Work): boolean {
  return (actor.tenant ?? null) === tenant && starters.includes(actor.name);
}

async function ofApproval(context: Context, id: string, thread: ThreadRow, work: Work): Promise<Found> {
  const wait = await findWait(context.store.db, id);
  if (wait?.status !== "pending") return undefined;
  const { shown } = wait;
  const starters = await Promise.all(work.starters.map((name) => actorNamed(context, name, thread.tenant)));
  const isLeftToOthers = shown.approvers !== undefined || !starters.some((by) => by && mayAnswer(by, shown, thread));
  const what = shown.toolName === QUESTION_TOOL ? "a question" : toolLabel(shown.toolName);
  return {
    event: "needs_you",
    tenant: thread.tenant,
    message: { title: `Needs you: ${what}`, body: inWords(work), link: `#/approvals/${id}`, tag: id },
    isFor: async (actor, about) =>
      mayAnswer(actor, shown, thread) &&
      (about === "all" || isStarter(actor, work) || (isLeftToOthers && (actor.tenant ?? null) === thread.tenant)),
  };
}

function ofEnd(
  { status, error }: { status: string; error?: { code: string } | null },
  work: Work,
  { title, link, isSeenBy }: { title: string; link: string; isSeenBy(actor: Actor): Promise<unknown> },
): Found {
  if (status !== "completed" && status !== "failed") return undefined;
  const event = status === "failed" ? "failed" : "finished";
  return {
    event,
    tenant: work.tenant,
    message: { title: `${title} ${event}${error ? `: ${error.code}` : ""}`, body: inWords(work), link, tag: link },
    isFor: async (actor, about) => (about === "all" || isStarter(actor, work)) && Boolean(await isSeenBy(actor)),
  };
}

async function ofFlowRun({ store: { db } }: Context, id: string): Promise<Found> {
  const flow = await findFlowRun(db, id);
  if (!flow) return undefined;
  if (flow.endedAt === null) return "later";
  const { actor: by, flow: definition } = flow.setup;
  const starters = [by.name, ...(by.actsFor ?? []), flow.resumedBy?.name ?? by.name];
  const work = { ...flow, tenant: by.tenant ?? null, starters };
  const isUnverified = flow.status === "completed" && !hasPassed({ ...flow, flow: definition, steps: flow.visits });
  const ending = isUnverified ? { status: "failed", error: { code: "flow_not_passed" } } : flow;
  const isSeenBy = (actor: Actor): Promise<unknown> => findFlowRun(db, id, actor);
  return ofEnd(ending, work, { title: `Flow ${definition.key}`, link: `#/flows/runs/${id}`, isSeenBy });
}

/** Nobody made an automation of the settings file, so it is the admins'. */
function ofSetback({ automation, automationId, maker, by, code, hasPaused, ...place }: Setback): News {
  const work = { ...place, starters: [`automation:${automation}`, maker ?? [], by ?? []].flat() };
  const title = `Automation ${automation} ${hasPaused ? "has paused itself" : "failed"}: ${code}`;
  const link = `#/automations/${automationId}`;
  return {
    event: "failed",
    tenant: place.tenant,
    message: { title, body: inWords(work), link, tag: link },
    isFor: async (actor, about) =>
      hasScopeAt(actor, "read", place) &&
      (actor.tenant ?? place.tenant) === place.tenant &&
      (about === "all" || isStarter(actor, work) || (maker === null && hasScopeAt(actor, "admin", place))),
  };
}

export async function newsOf(context: Context, subject: Subject): Promise<Found> {
  if ("setback" in subject) return ofSetback(subject.setback);
  if ("flowRunId" in subject) return ofFlowRun(context, subject.flowRunId);
  const { db } = context.store;
  const run = await findRun(db, subject.runId);
  const thread = run && (await findThread(db, run.thread_id));
  if (!run || !thread) return undefined;
  const work = { ...thread, starters: await startersOf(db, run) };
  if (subject.approvalId) return ofApproval(context, subject.approvalId, thread, work);
  // Nobody waits for a summary, or for the model's note on a command that has ended.
  if ((await readRequest(db, run.id)).request.needs?.work) return undefined;
  const isSeenBy = (actor: Actor): Promise<unknown> => findThread(db, thread.id, actor);
  return ofEnd(await describeRun(db, run.id), work, { title: "A run", link: `#/threads/${thread.id}`, isSeenBy });
}
