// Decides, with the forge's help, what one of its events starts.
import { sql } from "kysely";
import type { Trigger } from "../../../protocol/automations.js";
import { titleFrom } from "../../../runtime/dispatch/enqueue.js";
import { findOwnership } from "../../../store/ownerships.js";
import type { Db } from "../../../store/schema.js";
import { findThread, setupOfThread, type ThreadRow } from "../../../store/threads.js";
import type { Account, IssueEvent, OwnPullRequest, Repository, RepositoryEvent } from "../../repositories.js";
import { causeOf, mayConcern, mentionsIn, repositoryOf, textOf } from "../events.js";
import { firingsOf, IS_UNFINISHED, type NewFiring, WORK_IS_OVER } from "../firings.js";
import { enqueue, skipped } from "../queue.js";
import { quoteFollowUp, quoteIssue } from "../quoting.js";
import { type AutomationRecord, type Problem, withAutomation } from "../records.js";
import { tables } from "../tables.js";
import { NotYet, type Step } from "./hold.js";

/** Each fix is a push, which runs the checks again. */
const MAX_FIXES_IN_A_ROW = 3;
const PUSH_WAIT_MS = 120_000;

type FollowUp = RepositoryEvent & { kind: "review" | "check" };

function ignored(firing: NewFiring, problem: Problem): NewFiring {
  // Apart from the event's own key, so that it can be sent again once the cause is mended.
  const key = ["ignored", ...firing.key];
  const detail = { ...firing.detail, problem };
  return { ...firing, key, shared: false, thread_id: null, phase: "done", status: "ignored", detail };
}

async function ifAllowed(repository: Repository, on: Trigger, by: Account, firing: NewFiring): Promise<NewFiring> {
  // Longrein adds no labels, but an agent that has the token may write a comment with no mark.
  if (firing.cause !== "label" && !on.sharedAccount && (await repository.ownAccount()).id === by.id) {
    const message = `${by.name} is Longrein's own account. If a person uses it too, set on.sharedAccount.`;
    return ignored(firing, { code: "own_account", message });
  }
  if (await repository.mayWrite(by)) return firing;
  return ignored(firing, { code: "no_write_access", message: `${by.name} may not write to ${repository.url}.` });
}

async function nameCalled(repository: Repository, { mention }: Trigger, text: string): Promise<string | undefined> {
  const names = mentionsIn(text);
  const own = mention?.replace("@", "").toLowerCase() ?? "longrein";
  if (names.includes(own)) return own;
  if (mention !== undefined) return undefined;
  return names.includes((await repository.ownAccount()).name.toLowerCase()) ? own : undefined;
}

async function forIssue(repository: Repository, on: Trigger, event: IssueEvent): Promise<NewFiring | undefined> {
  const { kind, id, at, by, issue } = event;
  const called = event.kind === "label" ? on.label : await nameCalled(repository, on, textOf(event));
  if (called === undefined) return undefined;
  return ifAllowed(repository, on, by, {
    cause: causeOf(event),
    key: [repository.url.toLowerCase(), kind, id, called],
    // Of two automations that answer to one name, only one does.
    shared: kind !== "label",
    lane: `${repository.url} issue ${issue.number}`,
    fired_at: at,
    detail: {
      by: by.name,
      url: issue.url,
      title: titleFrom(issue.title) || undefined,
      delivered: quoteIssue(event),
      origin: { repository: repository.url, number: issue.number, isPullRequest: false, at },
    },
  });
}

/** A comment must reach nothing that a thread of the automation's own would lack, and its answer is public. */
async function isOpenToComments(db: Db, { workspace, agent }: AutomationRecord, thread: ThreadRow): Promise<boolean> {
  const { vaults, overrides } = setupOfThread(thread);
  const isAlike = thread.workspace === workspace && thread.agent === agent && thread.tenant === null;
  return (
    isAlike && thread.user_id === null && !vaults && !overrides && (await findOwnership(db, thread.id))?.shared !== 0
  );
}

/** None if another automation of a forge began the thread and so looks after it. */
async function pullRequestFor(
  step: Step,
  repository: Repository,
  event: FollowUp,
): Promise<OwnPullRequest | undefined> {
  const { core, automation } = step;
  const firings = tables(core.store.db).selectFrom("firings").select("automation_id");
  // A check can fail, and be told of, before the push that it is of has been recorded. So this is read first.
  const pushing = await firings
    .where(IS_UNFINISHED)
    .where("phase", "=", "running")
    .where(WORK_IS_OVER)
    .where("attempts", "=", 0)
    .executeTakeFirst();
  const found = await repository.findPullRequest(event);
  if (!found && pushing && Date.now() - Date.parse(step.hold.firing.created_at) < PUSH_WAIT_MS) throw new NotYet();
  const thread = found && (await findThread(core.store.db, found.threadId));
  if (!thread || !(await isOpenToComments(core.store.db, automation, thread))) return undefined;
  const first = await firings
    .where("thread_id", "=", thread.id)
    .where("cause", "in", ["label", "mention"])
    .orderBy("created_at")
    .executeTakeFirst();
  return (first?.automation_id ?? automation.id) === automation.id ? found : undefined;
}

async function forPullRequest(
  repository: Repository,
  on: Trigger,
  event: FollowUp,
  pullRequest: OwnPullRequest,
): Promise<NewFiring | undefined> {
  const { kind, id, at } = event;
  const { number, url, threadId } = pullRequest;
  const firing: NewFiring = {
    cause: kind,
    key: [repository.url.toLowerCase(), kind, id],
    shared: true,
    lane: `${repository.url} pull ${number}`,
    thread_id: threadId,
    fired_at: at,
    detail: {
      by: event.kind === "review" ? event.by.name : undefined,
      url,
      continues: true,
      delivered: quoteFollowUp(event, pullRequest),
      origin: { repository: repository.url, number, isPullRequest: true, at },
    },
  };
  // It takes write access to report a check.
  if (event.kind === "check") return firing;
  return event.remarks.some(({ text }) => text.trim()) ? ifAllowed(repository, on, event.by, firing) : undefined;
}

/** In the light of what came before on the same issue or pull request. */
async function inItsLane(
  trx: Db,
  { id }: AutomationRecord,
  event: RepositoryEvent,
  firing: NewFiring,
): Promise<NewFiring> {
  if (firing.phase === "done" || event.kind === "comment" || event.kind === "review") return firing;
  const before = await firingsOf(trx, id)
    .select(["cause", "phase", "status"])
    .where("lane", "=", firing.lane ?? "")
    .where("status", "!=", "ignored")
    .orderBy(sql`created_at desc, id`)
    .limit(MAX_FIXES_IN_A_ROW)
    .execute();
  if (event.kind !== "check") {
    if (before.every(({ phase }) => phase === "done" || phase === "reporting")) return firing;
    const problem = { code: "overlap", message: "Work on this issue was already under way." };
    return { ...firing, phase: "done", status: "ignored", detail: { ...firing.detail, problem } };
  }
  if (before.filter(({ cause }) => cause === "check").length < MAX_FIXES_IN_A_ROW) return firing;
  const message = `Checks have failed after ${MAX_FIXES_IN_A_ROW} tries in a row. Comment here to have it go on.`;
  return { ...firing, ...skipped(firing.detail, { code: "too_many_fixes", message }) };
}

async function firingsFor(step: Step, delivered: RepositoryEvent): Promise<NewFiring[]> {
  const { on } = step.automation.fields;
  if (!on.forge) return [];
  const repository = repositoryOf(step.core, on.forge);
  const isFollowUp = delivered.kind === "review" || delivered.kind === "check";
  const pullRequest = isFollowUp ? await pullRequestFor(step, repository, delivered) : undefined;
  if (isFollowUp && !pullRequest) return [];
  const events = (await repository.complete(delivered)).filter((event) => mayConcern(on, event));
  const firings = events.map((event) =>
    "issue" in event
      ? forIssue(repository, on, event)
      : pullRequest && forPullRequest(repository, on, event, pullRequest),
  );
  return (await Promise.all(firings)).filter((firing) => firing !== undefined);
}

/** Puts in an unchecked event's place the firings that it turns out to stand for. */
export async function check(step: Step): Promise<void> {
  const { core, automation, hold } = step;
  const { event } = hold.firing.detail;
  const firings = event ? await firingsFor(step, event) : [];
  await withAutomation(core, automation.id, async (trx, latest) => {
    await hold.advance({}, trx);
    await tables(trx).deleteFrom("firings").where("id", "=", hold.firing.id).execute();
    for (const firing of firings) if (event) await enqueue(trx, latest, await inItsLane(trx, latest, event, firing));
  });
}
