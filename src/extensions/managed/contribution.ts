import { posix } from "node:path";
import type { BetaManagedAgentsGitHubRepositoryResource } from "@anthropic-ai/sdk/resources/beta/sessions/resources";
import type { Contribution, Preparation } from "../../runtime/plan/hooks.js";
import type { Db } from "../../store/schema.js";
import { spentByThread } from "../../store/spending.js";
import { shellWord } from "../../util/text.js";
import { dollarsOf } from "./events/usage.js";
import { findSession, setupOf } from "./store/sessions.js";
import type { SessionRow } from "./store/tables.js";

/** In the box, so that the environment's rules hold for it and the proxy adds the token. It appears whole or not at all. */
function cloningOf({ id, url, checkout, mount_path }: BetaManagedAgentsGitHubRepositoryResource): Preparation {
  const [folder, draft] = [mount_path, posix.join(posix.dirname(mount_path), `.${id}`)].map(shellWord);
  const branch = checkout?.type === "branch" ? shellWord(`--branch=${checkout.name}`) : "";
  const command = [
    `[ ! -e ${folder}/.git ] || exit 0`,
    `rm -rf ${draft}`,
    `trap ${shellWord(`rm -rf ${draft}`)} EXIT`,
    `git clone --quiet --template= ${branch} -- ${shellWord(url)} ${draft}`,
    ...(checkout?.type === "commit" ? [`git -C ${draft} checkout --quiet --detach ${checkout.sha}`] : []),
    `mv -T ${draft} ${folder}`,
  ];
  return { key: id, subject: url, command: command.join("\n") };
}

/** It reads the budget each time, since a client may change it while the session runs. */
export async function overspent(db: Db, threadId: string): Promise<string | undefined> {
  const row = await findSession(db, threadId);
  const budget = row && setupOf(row).budget;
  if (!budget) return undefined;
  const dollars = dollarsOf(budget.max_list_cost);
  if ((await spentByThread(db, threadId)).costUsd < dollars) return undefined;
  return `The session has spent its budget of $${dollars}. Raise or remove that to go on.`;
}

/** What being a session adds to a run, whichever door started it. */
export function contributionOf(db: Db, row: SessionRow): Contribution {
  const { budget, resources } = setupOf(row);
  return {
    logsResponses: true,
    preparations: resources.filter((each) => each.type === "github_repository").map(cloningOf),
    ...(budget && { overspent: () => overspent(db, row.thread_id) }),
  };
}
