import { z } from "zod";
import { codeOf, LongreinError } from "../../../protocol/errors.js";
import type { Account, Remark, RepositoryEvent } from "../../repositories.js";
import { allPages, encodedPath } from "../kinds/forge.js";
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

const PAGE_SIZE = 50;
/** How long before a delivery's time its label or review may have been recorded. */
const SLACK_MS = 10_000;

const reviewedSchema = z.object({ sender: account, pull_request: z.object({ number: z.number(), updated_at: time }) });
const timelineSchema = z
  .array(
    z.object({
      id: z.number(),
      type: z.string(),
      user: account.nullish(),
      body: prose,
      created_at: time,
      label: z.object({ name: z.string() }).nullish(),
    }),
  )
  .nullable();
const reviewsSchema = z.array(
  z.object({ id: z.number(), user: account.nullish(), state: z.string(), body: prose, submitted_at: time }),
);
const remarksSchema = z.array(
  z
    .object({ body: prose, path: z.string(), position: z.number(), original_position: z.number(), diff_hunk: prose })
    .transform(
      (each): Remark => ({
        text: each.body,
        file: each.path,
        line: each.position || each.original_position,
        diff: each.diff_hunk,
      }),
    ),
);

function readReview(payload: unknown): RepositoryEvent[] {
  const { sender: by, pull_request: pull } = reviewedSchema.parse(payload);
  const { number, updated_at: at } = pull;
  return [{ kind: "review", id: `${number} ${by.id} ${at}`, at, by, number, remarks: [] }];
}

const READERS = new Map([
  ["issues", readIssue],
  ["issue_comment", readComment],
  // These two are reviews, though the first is not named like one.
  ["pull_request_comment", readReview],
  ["pull_request_rejected", readReview],
  ["status", readStatus],
]);

function shortlyBefore(at: string): string {
  return new Date(Date.parse(at) - SLACK_MS).toISOString();
}

export function giteaTracker(rest: Rest, path: string): Tracker {
  const api = `${rest.forge.url}/api/v1`;
  const repository = `${api}/repos/${encodedPath(path)}`;
  const pages = <T>(query: string, shape: z.ZodType<T[] | null>): Promise<T[]> =>
    allPages(
      PAGE_SIZE,
      async (page) => (await rest.call("GET", `${repository}/${query}limit=${PAGE_SIZE}&page=${page}`, shape)) ?? [],
    );

  /** A delivery says only that the labels changed. The timeline says which was added, and by whom. */
  async function labelsAdded(event: RepositoryEvent & { kind: "label" }): Promise<RepositoryEvent[]> {
    const entries = await pages(
      `issues/${event.issue.number}/timeline?since=${shortlyBefore(event.at)}&`,
      timelineSchema,
    );
    const changes = entries.filter(({ type }) => type === "label");
    return [...new Map(changes.map((change) => [change.label?.name, change]))].flatMap(
      ([label, { id, user, body, created_at: at }]) =>
        label && user && body === "1" ? [{ ...event, id: `${id}`, at, by: user, label }] : [],
    );
  }

  /** A delivery has neither the review's id nor its comments on lines. */
  async function reviewsMade(event: RepositoryEvent & { kind: "review" }): Promise<RepositoryEvent[]> {
    const path = `pulls/${event.number}/reviews`;
    const own = (await pages(`${path}?`, reviewsSchema)).filter(
      ({ user, state }) => user?.id === event.by.id && (state === "COMMENT" || state === "REQUEST_CHANGES"),
    );
    const recent = own.filter(({ submitted_at }) => submitted_at >= shortlyBefore(event.at));
    return Promise.all(
      recent.map(async ({ id, body, submitted_at: at }) => {
        const onLines = await rest.call("GET", `${repository}/${path}/${id}/comments`, remarksSchema);
        return { ...event, id: `review ${id}`, at, remarks: [{ text: body }, ...onLines] };
      }),
    );
  }

  /** For a token that does not administer the repository. An organisation's list has readers too, and lacks its owner. */
  async function isAssignable({ id }: Account): Promise<boolean> {
    const accounts = await rest.call("GET", `${repository}/assignees`, z.array(account));
    if (accounts.some(({ name }) => path.toLowerCase().startsWith(`${name.toLowerCase()}/`)))
      return accounts.some((each) => each.id === id);
    const message = `Gitea tells only an administrator of ${path} who may write to it. Make the account of ${rest.forge.tokenEnv} one.`;
    throw new LongreinError("conflict", "forge_access_denied", message);
  }

  return {
    verify: verifyHubSignature,
    pathIn: fullName,
    read: (headers, payload) => READERS.get(String(headers["x-gitea-event"]))?.(payload) ?? [],
    async complete(event) {
      if (event.kind === "label") return labelsAdded(event);
      return event.kind === "review" && event.remarks.length === 0 ? reviewsMade(event) : [event];
    },
    async mayWrite(person) {
      try {
        const url = `${repository}/collaborators/${encodeURIComponent(person.name)}/permission`;
        const found = await rest.find(url, z.object({ permission: z.string() }));
        return ["write", "admin", "owner"].includes(found?.permission ?? "none");
      } catch (error) {
        if (codeOf(error) === "forge_access_denied") return isAssignable(person);
        throw error;
      }
    },
    ownAccount: () => rest.call("GET", `${api}/user`, account),
    comments: ({ number }, since) =>
      rest.call("GET", `${repository}/issues/${number}/comments?since=${shortlyBefore(since)}`, commentList),
    async comment({ number }, body) {
      await rest.call("POST", `${repository}/issues/${number}/comments`, z.object({}), { body });
    },
  };
}
