// The comments that Longrein leaves on a forge.
import { MAX_BODY_LENGTH } from "../../protocol/pull-requests.js";
import { shorten } from "../../util/text.js";
import type { Problem } from "./records.js";

/** Room for what is put around an answer. */
export const MAX_ANSWER_LENGTH = MAX_BODY_LENGTH - 3000;

/** It is not shown. By it a comment is known for ours, and a report for one that has been made. */
export function markOf(firingId: string): string {
  return `<!-- longrein:${firingId} -->`;
}

/** A person who quotes one of ours has its mark after a `>`. */
export function isReport(text: string): boolean {
  return /^<!-- longrein:[\w-]+ -->/m.test(text);
}

export function notStarted({ message }: Problem): string {
  return `Longrein did not start on this. ${message}`;
}

export interface Outcome {
  status: "completed" | "failed" | "cancelled";
  problem?: Problem;
  /** It is its run or its flow that has failed, and people have been told of that. */
  isTold?: boolean;
  /** Trying again cannot help until a person has mended it. */
  pauses?: boolean;
  answer?: string;
  pullRequestUrl?: string;
  /** The pull request was there before. */
  isUpdate?: boolean;
}

/** A failure's message stays on the server: it may name its paths and hosts, and an issue may be public. */
export function reportOf({ status, problem, answer = "", pullRequestUrl, isUpdate }: Outcome): string {
  if (status === "cancelled") return "Longrein's work on this was cancelled.";
  if (problem) return `Longrein could not finish this (\`${problem.code}\`). Its Automations screen says why.`;
  if (pullRequestUrl && !isUpdate) return `Opened ${pullRequestUrl}`;
  return shorten(answer, MAX_ANSWER_LENGTH).trim() || "Longrein has finished, with nothing to say.";
}
