import { z } from "zod";
import { scopeSchema } from "./overview.js";
import { type Page, type PageQuery, pageQuerySchema } from "./paging.js";
import { nameSchema } from "./runs.js";
import type { stopRunsSchema } from "./tokens.js";

export const personSchema = z.object({
  personId: z.string().describe("Follows from the provider and its subject, and never changes."),
  name: z.string().describe("What runs, approvals and the audit trail call them. It is fixed at their first sign-in."),
  displayName: z.string(),
  login: z.string().optional().describe("Their `preferred_username` at the provider."),
  email: z.string().nullable(),
  groups: z.array(z.string()).describe("As the provider gave them at their last sign-in."),
  scopes: z.array(scopeSchema).describe("What those groups allow, in at least one workspace."),
  signedInAt: z.iso.datetime(),
});
export type Person = z.infer<typeof personSchema>;

export const sessionSchema = z.object({
  sessionId: z.string(),
  name: z.string().describe("Of the person, or of the token that the browser signed in with."),
  personId: z.string().nullable(),
  userAgent: z.string(),
  address: z.string().describe("Where the sign-in came from: behind a proxy, the proxy."),
  createdAt: z.iso.datetime(),
  expiresAt: z.iso.datetime(),
  current: z.boolean().describe("This request came with it."),
});
export type Session = z.infer<typeof sessionSchema>;

export const sessionQuerySchema = pageQuerySchema.extend({ name: nameSchema.optional() });
export type SessionQuery = z.input<typeof sessionQuerySchema>;

export const signInMethodsSchema = z.object({
  oidc: z.boolean().describe("People can sign in at /session/oidc. A token always works."),
});
export type SignInMethods = z.infer<typeof signInMethodsSchema>;

export interface SessionsApi {
  /** The newest first. An admin with no limits gets everyone's, and anyone else their own. */
  list(query?: SessionQuery): Promise<Page<Session>>;
  /** Signs that browser out on every server, and closes its streams. */
  end(sessionId: string): Promise<void>;
}

/** For an admin with no limits. */
export interface PeopleApi {
  /** Everyone who has signed in, the latest first. */
  list(query?: PageQuery): Promise<Page<Person>>;
  /** Ends their sessions and forgets their groups. Their name and threads stay theirs, should the provider let them in again. */
  remove(personId: string, options?: z.input<typeof stopRunsSchema>): Promise<void>;
}
