// What one extension offers of a forge's repositories and another uses, since neither may import the other.
import type { Delivery } from "../util/standard-webhooks.js";

export interface Account {
  id: number;
  name: string;
}

export interface Issue {
  number: number;
  title: string;
  body: string;
  url: string;
}

export interface Remark {
  text: string;
  file?: string;
  line?: number;
  /** The part of the diff that it is about. */
  diff?: string;
}

/** It is stored as JSON. `id` is the same in every delivery that tells of it, and `at` is by the forge's clock. */
export type RepositoryEvent = { id: string; at: string } & (
  | { kind: "label"; by: Account; issue: Issue /** Null until `complete` has asked the forge. */; label: string | null }
  | { kind: "opened"; by: Account; issue: Issue }
  | { kind: "comment"; by: Account; issue: Issue; text: string }
  /** Any comment on a pull request. */
  | { kind: "review"; by: Account; number: number; remarks: Remark[]; reviewId?: number }
  | { kind: "check"; commit: string; number?: number; name: string; text: string; url: string | null }
);

export type IssueEvent = Extract<RepositoryEvent, { issue: Issue }>;

/** What asks the forge rejects with a `LongreinError` whose kind says whether to try again. */
export interface Repository {
  /** Where its web pages are. */
  url: string;
  /** Refuses a delivery that is not signed. One about another repository has no events. Asks the forge nothing. */
  eventsIn(delivery: Delivery, secret: string): RepositoryEvent[];
  /** Fills in what a delivery leaves out. It may find no event, or several. */
  complete(event: RepositoryEvent): Promise<RepositoryEvent[]>;
  mayWrite(account: Account): Promise<boolean>;
  /** The token's. */
  ownAccount(): Promise<Account>;
  /** The texts of an issue's or a pull request's comments, at least of those made since then. */
  comments(place: CommentPlace, since: string): Promise<string[]>;
  comment(place: CommentPlace, text: string): Promise<void>;
  /** The pull request of Longrein's that has this number, or else this latest commit, unless it is known to be merged. */
  findPullRequest(by: { number?: number; commit?: string }): Promise<OwnPullRequest | undefined>;
}

export interface CommentPlace {
  number: number;
  isPullRequest: boolean;
}

export interface OwnPullRequest {
  threadId: string;
  number: number;
  title: string;
  url: string;
}

declare module "../runtime/core.js" {
  interface ExtensionApis {
    /** For no door. It refuses all but an admin with no limits, and an address that is on no forge of the settings. */
    repositoryAt?(url: string): Repository;
  }
}
