import { z } from "zod";
import type { Remark, RepositoryEvent } from "../../repositories.js";
import { allPages, encodedPath } from "../kinds/forge.js";
import { githubApis } from "../kinds/github.js";
import type { Rest } from "../kinds/rest.js";
import {
  account,
  commentList,
  fullName,
  prose,
  readComment,
  readIssue,
  readStatus,
  type Tracker,
  time,
  verifyHubSignature,
} from "./tracker.js";

const PAGE_SIZE = 100;

const reviewedSchema = z.object({
  action: z.string(),
  sender: account,
  pull_request: z.object({ number: z.number() }),
  review: z.object({ id: z.number(), state: z.string(), body: prose, submitted_at: time.nullish() }),
});
const remarksSchema = z.array(
  z
    .object({ body: prose, path: z.string(), line: z.number().nullish(), diff_hunk: prose })
    .transform(
      (each): Remark => ({ text: each.body, file: each.path, line: each.line ?? undefined, diff: each.diff_hunk }),
    ),
);
const checkRunSchema = z.object({
  action: z.string(),
  check_run: z.object({
    name: z.string(),
    head_sha: z.string(),
    conclusion: z.string().nullish(),
    completed_at: time.nullish(),
    html_url: z.string().nullish(),
    output: z.object({ title: prose, summary: prose, text: prose }),
  }),
});

/** Each comment on a line, and each reply to one, is part of a review. */
function readReview(payload: unknown): RepositoryEvent[] {
  const { action, sender: by, pull_request: pull, review } = reviewedSchema.parse(payload);
  const { id: reviewId, state, body: text, submitted_at: at } = review;
  if (action !== "submitted" || !at || state.toLowerCase() === "approved") return [];
  return [{ kind: "review", id: `review ${reviewId}`, at, by, number: pull.number, remarks: [{ text }], reviewId }];
}

function readCheckRun(payload: unknown): RepositoryEvent[] {
  const { action, check_run: run } = checkRunSchema.parse(payload);
  const { name, head_sha: commit, conclusion, completed_at: at, html_url: url = null, output } = run;
  if (action !== "completed" || !at || (conclusion !== "failure" && conclusion !== "timed_out")) return [];
  const text = [output.title, output.summary, output.text].filter(Boolean).join("\n\n");
  return [{ kind: "check", id: commit, at, commit, name, text, url }];
}

const READERS = new Map([
  ["issues", readIssue],
  ["issue_comment", readComment],
  ["pull_request_review", readReview],
  ["check_run", readCheckRun],
  ["status", readStatus],
]);

export function githubTracker(rest: Rest, path: string): Tracker {
  const api = githubApis(rest.forge.url).rest;
  const repository = `${api}/repos/${encodedPath(path)}`;
  const pages = <T>(query: string, shape: z.ZodType<T[]>): Promise<T[]> =>
    allPages(PAGE_SIZE, (page) => rest.call("GET", `${repository}/${query}per_page=${PAGE_SIZE}&page=${page}`, shape));

  return {
    verify: verifyHubSignature,
    pathIn: fullName,
    read: (headers, payload) => READERS.get(String(headers["x-github-event"]))?.(payload) ?? [],
    async complete(event) {
      if (event.kind !== "review" || event.reviewId === undefined) return [event];
      const onLines = await pages(`pulls/${event.number}/reviews/${event.reviewId}/comments?`, remarksSchema);
      return [{ ...event, remarks: [...event.remarks, ...onLines] }];
    },
    async mayWrite({ name }) {
      const url = `${repository}/collaborators/${encodeURIComponent(name)}/permission`;
      // A maintainer is given as `write`, and a triager as `read`.
      const found = await rest.find(url, z.object({ permission: z.string() }));
      return found?.permission === "write" || found?.permission === "admin";
    },
    ownAccount: () => rest.call("GET", `${api}/user`, account),
    comments: ({ number }, since) =>
      pages(`issues/${number}/comments?since=${since.replace(/\.\d+/, "")}&`, commentList),
    async comment({ number }, body) {
      await rest.call("POST", `${repository}/issues/${number}/comments`, z.object({}), { body });
    },
  };
}
