import { z } from "zod";
import { isSameSecret, unsigned, verifiedId } from "../../../util/standard-webhooks.js";
import type { Account, CommentPlace, Issue, RepositoryEvent } from "../../repositories.js";
import { allPages } from "../kinds/forge.js";
import { withoutQuickActions } from "../kinds/gitlab.js";
import type { Rest } from "../kinds/rest.js";
import { commentList, link, prose, type Tracker, time } from "./tracker.js";

const PAGE_SIZE = 100;
const DEVELOPER = 30;

const account = z
  .object({ id: z.number(), username: z.string() })
  .transform(({ id, username }): Account => ({ id, name: username }));
const labels = z.array(z.object({ title: z.string() })).transform((all) => [...new Set(all.map(({ title }) => title))]);
const issueFields = { iid: z.number(), title: z.string(), description: prose };

const issueSchema = z.object({
  user: account,
  object_attributes: z.object({ ...issueFields, url: link, state: z.string(), action: prose, updated_at: time }),
  labels: labels.default([]),
  changes: z.object({ labels: z.object({ previous: labels, current: labels }).optional() }).default({}),
});
const noteSchema = z.object({
  user: account,
  object_attributes: z.object({
    id: z.number(),
    note: prose,
    url: link,
    action: z.string().default("create"),
    system: z.boolean().nullish(),
    internal: z.boolean().nullish(),
    created_at: time,
    position: z.object({ new_path: z.string().nullish(), new_line: z.number().nullish() }).nullish(),
  }),
  issue: z.object(issueFields).nullish(),
  merge_request: z.object({ iid: z.number() }).nullish(),
});
const pipelineSchema = z.object({
  object_attributes: z.object({
    sha: z.string(),
    ref: z.string(),
    status: z.string(),
    finished_at: time.nullish(),
    url: z.string().nullish(),
  }),
  builds: z.array(z.object({ name: z.string(), status: z.string(), failure_reason: prose })).default([]),
});

function issueAt(url: string, { iid, title, description }: { iid: number; title: string; description: string }): Issue {
  return { number: iid, title, body: description, url: url.replace(/#.*/, "") };
}

function readIssue(payload: unknown): RepositoryEvent[] {
  const { user: by, object_attributes: fields, labels, changes } = issueSchema.parse(payload);
  const { iid, url, state, action, updated_at: at } = fields;
  if (state !== "opened") return [];
  const about = { by, at, issue: issueAt(url, fields) };
  const added = changes.labels?.current.filter((label) => !changes.labels?.previous.includes(label)) ?? [];
  const labelled = (label: string): RepositoryEvent => ({ kind: "label", id: `${iid} ${at}`, label, ...about });
  return action === "open"
    ? [...labels.map(labelled), { kind: "opened", id: `${iid}`, ...about }]
    : added.map(labelled);
}

function readNote(payload: unknown): RepositoryEvent[] {
  const { user: by, object_attributes: note, issue, merge_request: request } = noteSchema.parse(payload);
  // The answer to an internal note would be public.
  if (note.action !== "create" || note.system || note.internal) return [];
  const about = { id: `comment ${note.id}`, at: note.created_at, by };
  if (issue) return [{ kind: "comment", ...about, issue: issueAt(note.url, issue), text: note.note }];
  const place = { file: note.position?.new_path ?? undefined, line: note.position?.new_line ?? undefined };
  return request ? [{ kind: "review", ...about, number: request.iid, remarks: [{ text: note.note, ...place }] }] : [];
}

function readPipeline(payload: unknown): RepositoryEvent[] {
  const { object_attributes: pipeline, builds } = pipelineSchema.parse(payload);
  const { sha: commit, ref, status, finished_at: at, url = null } = pipeline;
  if (status !== "failed" || !at) return [];
  const failed = builds.filter((job) => job.status === "failed");
  const text = failed.map((job) => `${job.name}: ${job.failure_reason || "failed"}`).join("\n");
  // A pipeline for the merged result has a commit of its own.
  const number = Number(/^refs\/merge-requests\/(\d+)\/merge$/.exec(ref)?.[1]) || undefined;
  return [{ kind: "check", id: commit, at, commit, number, name: "pipeline", text, url }];
}

const READERS = new Map([
  ["Issue Hook", readIssue],
  ["Note Hook", readNote],
  ["Pipeline Hook", readPipeline],
]);

export function gitlabTracker(rest: Rest, path: string): Tracker {
  const api = `${rest.forge.url}/api/v4`;
  const project = `${api}/projects/${encodeURIComponent(path)}`;
  const notesOf = ({ number, isPullRequest }: CommentPlace): string =>
    `${project}/${isPullRequest ? "merge_requests" : "issues"}/${number}/notes`;

  return {
    verify(delivery, secret) {
      const { "x-gitlab-token": token, "webhook-signature": signature } = delivery.headers;
      if (token === undefined && signature !== undefined) verifiedId(delivery, secret);
      else if (!isSameSecret(String(token ?? ""), secret))
        throw unsigned("Give the forge's webhook the automation's secret as its secret token.");
    },
    pathIn: z
      .object({ project: z.object({ path_with_namespace: z.string() }) })
      .transform((payload) => payload.project.path_with_namespace),
    read: (headers, payload) => READERS.get(String(headers["x-gitlab-event"]))?.(payload) ?? [],
    complete: async (event) => [event],
    async mayWrite({ id }) {
      const member = await rest.find(`${project}/members/all/${id}`, z.object({ access_level: z.number() }));
      return (member?.access_level ?? 0) >= DEVELOPER;
    },
    ownAccount: () => rest.call("GET", `${api}/user`, account),
    comments: (place) =>
      allPages(PAGE_SIZE, (page) =>
        rest.call("GET", `${notesOf(place)}?sort=desc&per_page=${PAGE_SIZE}&page=${page}`, commentList),
      ),
    async comment(place, text) {
      await rest.call("POST", notesOf(place), z.object({}), { body: withoutQuickActions(text) });
    },
  };
}
