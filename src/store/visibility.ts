import { sep } from "node:path";
import { type Expression, type SqlBool, sql } from "kysely";
import type { Scope } from "../protocol/overview.js";

/** What decides which threads exist for a caller. An actor is one, and `{}` sees them all. */
export interface Visibility {
  /** Only this tenant's. A caller with none is the operator's, and sees every tenant's. */
  tenant?: string;
  /** Only these agents'. */
  agents?: readonly string[];
  /** Only those in or under these absolute folders. */
  workspaces?: readonly string[];
  /** Only those within one of these. A person has one for each of their groups. */
  grants?: readonly Grant[];
  /** Of what signed-in people have made, only this one's and what is shared. */
  person?: ActingPerson;
}

/** Someone who signs in with the OpenID provider. */
export interface ActingPerson {
  id: string;
  displayName: string;
  login?: string;
  email: string | null;
  groups: readonly string[];
}

type Limits = Pick<Visibility, "agents" | "workspaces">;

/** What one group may do. Its scopes hold within its own limits, whatever a person's other groups allow. */
export interface Grant extends Limits {
  scopes: readonly Scope[];
}

/** Threads, and the records that outlive one or come before it. Each has its `tenant`, `agent` and `workspace`. */
type ThreadRecords = "threads" | "audit" | "spending" | "flow_runs" | "automations";

function anyOf(tests: Expression<unknown>[] | undefined): Expression<SqlBool> {
  return tests ? sql`(${sql.join([sql`1 = 0`, ...tests], sql` or `)})` : sql`1 = 1`;
}

export function isAmong(column: string, values: readonly string[] | undefined): Expression<SqlBool> {
  return anyOf(values?.map((value) => sql`${sql.ref(column)} = ${value}`));
}

/** Holds for this tenant's rows alone, or with null for the operator's alone. */
export function isTenants(column: string, tenant: string | null): Expression<SqlBool> {
  return tenant === null ? sql`${sql.ref(column)} is null` : sql`${sql.ref(column)} = ${tenant}`;
}

function isWithin(table: ThreadRecords, { agents, workspaces }: Limits): Expression<SqlBool> {
  const folder = sql`(${sql.ref(`${table}.workspace`)} || ${sql.lit(sep)})`;
  const isUnder = workspaces
    ?.map((path) => (path.endsWith(sep) ? path : path + sep))
    .map((prefix) => sql`substr(${folder}, 1, length(${prefix})) = ${prefix}`);
  return sql`(${isAmong(`${table}.agent`, agents)} and ${anyOf(isUnder)})`;
}

/** Holds for the rows that are another person's, and not shared. */
export function hiddenFrom(table: ThreadRecords, person: { id: string }): Expression<SqlBool> {
  const id = sql.ref(`${table}.${table === "audit" || table === "spending" ? "thread_id" : "id"}`);
  return sql`exists (select 1 from ownerships
    where ownerships.id = ${id} and ownerships.shared = 0 and ownerships.person_id != ${person.id})`;
}

/** The one rule of who sees which thread. Every look-up, list, stream and search goes by it. */
export function visibleIn(table: ThreadRecords, visibility: Visibility): Expression<SqlBool> {
  const { tenant, grants, person } = visibility;
  const tests = [
    isAmong(`${table}.tenant`, tenant === undefined ? undefined : [tenant]),
    isWithin(table, visibility),
    anyOf(grants?.map((limits) => isWithin(table, limits))),
    ...(person ? [sql`not ${hiddenFrom(table, person)}`] : []),
  ];
  return sql`(${sql.join(tests, sql` and `)})`;
}

/** Whether `visibleIn` holds for every row, so that there is no need to ask. */
export function seesEveryThread({ tenant, agents, workspaces, grants, person }: Visibility): boolean {
  return tenant === undefined && !agents && !workspaces && !grants && !person;
}

/** Holds unless `column` has the name of another signed-in person than the caller. */
export function isNoOtherPerson(column: string, { person }: Visibility): Expression<SqlBool> {
  if (!person) return sql`1 = 1`;
  return sql`not exists (select 1 from people where people.name = ${sql.ref(column)} and people.id != ${person.id})`;
}
