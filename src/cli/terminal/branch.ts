import type { LongreinApi } from "../../protocol/api.js";
import type { BranchStatus } from "../../protocol/branches.js";
import { flagsOf } from "../control-options.js";
import { note, reportError } from "./output.js";
import { paint, plural, visible } from "./text.js";

export function describeBranch({
  branch,
  base,
  baseCommit,
  repository,
  behind,
  changedFiles,
  applied,
  pushed,
}: BranchStatus): string {
  const start = repository ? (base ?? baseCommit.slice(0, 12)) : "the folder's files";
  const saved =
    [applied && "applied", pushed && "pushed"].filter(Boolean).join(" and ") || "neither applied nor pushed";
  const work = changedFiles === 0 ? "no changes" : `${plural(changedFiles, "file")} changed, ${saved}`;
  return visible(`${branch}, from ${start}${behind > 0 ? ` (${plural(behind, "commit")} behind)` : ""}: ${work}.`);
}

/** Says where a thread's work is, and how to get it. The work is done, so a fault here is only reported. */
export async function noteBranch({ threads }: LongreinApi, threadId: string, server?: string): Promise<void> {
  const status = await threads.branch(threadId).catch(reportError);
  if (!status) return;
  note(`On ${describeBranch(status)}`);
  if (status.changedFiles === 0 || status.applied || status.pushed) return;
  const which = `${threadId}${flagsOf({ server })}`;
  note(paint("dim", `To read it: longrein branch patch ${which}\nTo take it: longrein branch apply ${which}`));
}
