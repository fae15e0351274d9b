import { createHmac } from "node:crypto";
import { z } from "zod";
import { type Delivery, isSameSecret, unsigned } from "../../../util/standard-webhooks.js";
import type { Account, Issue, Repository, RepositoryEvent } from "../../repositories.js";

/** The part of a `Repository` in which forges differ. */
export interface Tracker extends Pick<Repository, "complete" | "mayWrite" | "ownAccount" | "comments" | "comment"> {
  verify(delivery: Delivery, secret: string): void;
  /** Which repository a payload is about, such as `team/shop`. */
  pathIn: z.ZodType<string>;
  /** Throws a ZodError for a payload that is not as the forge documents it. */
  read(headers: Delivery["headers"], payload: unknown): RepositoryEvent[];
}

export const time = z
  .string()
  .refine((text) => !Number.isNaN(Date.parse(text)))
  .transform((text) => new Date(text).toISOString());
export const prose = z
  .string()
  .nullish()
  .transform((text) => text ?? "");
export const link = z.url({ protocol: /^https?$/ });

// Gitea's shapes follow GitHub's.

export const account = z
  .object({ id: z.number(), login: z.string() })
  .transform(({ id, login }): Account => ({ id, name: login }));
export const fullName = z
  .object({ repository: z.object({ full_name: z.string() }) })
  .transform(({ repository }) => repository.full_name);
export const commentList = z.array(z.object({ body: prose }).transform(({ body }) => body));

const issueSchema = z.object({
  number: z.number(),
  title: z.string(),
  body: prose,
  html_url: link,
  state: z.string(),
  updated_at: time,
  pull_request: z.object({}).nullish(),
});
const issuesSchema = z.object({
  action: z.string(),
  sender: account,
  issue: issueSchema,
  label: z.object({ name: z.string() }).nullish(),
});
const commentSchema = issuesSchema.extend({ comment: z.object({ id: z.number(), body: prose, created_at: time }) });

function issueIn({ number, title, body, html_url }: z.infer<typeof issueSchema>): Issue {
  return { number, title, body, url: html_url };
}

export function verifyHubSignature({ headers, body }: Delivery, secret: string): void {
  const expected = `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`;
  if (!isSameSecret(String(headers["x-hub-signature-256"] ?? `sha256=${headers["x-gitea-signature"]}`), expected))
    throw unsigned("Give the forge's webhook the automation's secret.");
}

export function readIssue(payload: unknown): RepositoryEvent[] {
  const { action, sender: by, issue, label } = issuesSchema.parse(payload);
  if (issue.state !== "open") return [];
  const { number, updated_at: at } = issue;
  const about = { by, at, issue: issueIn(issue) };
  if (action === "opened") return [{ kind: "opened", id: `${number}`, ...about }];
  if (action !== "labeled" && action !== "label_updated") return [];
  return [{ kind: "label", id: `${number} ${at}`, label: label?.name ?? null, ...about }];
}

export function readComment(payload: unknown): RepositoryEvent[] {
  const { action, sender: by, issue, comment } = commentSchema.parse(payload);
  if (action !== "created") return [];
  const about = { id: `comment ${comment.id}`, at: comment.created_at, by };
  return issue.pull_request
    ? [{ kind: "review", ...about, number: issue.number, remarks: [{ text: comment.body }] }]
    : [{ kind: "comment", ...about, issue: issueIn(issue), text: comment.body }];
}

const statusSchema = z.object({
  sha: z.string(),
  state: z.string(),
  context: z.string(),
  description: prose,
  target_url: z.string().nullish(),
  created_at: time,
});

export function readStatus(payload: unknown): RepositoryEvent[] {
  const { sha, state, context: name, description: text, target_url, created_at: at } = statusSchema.parse(payload);
  if (state !== "failure" && state !== "error") return [];
  return [{ kind: "check", id: sha, at, commit: sha, name, text, url: target_url || null }];
}
