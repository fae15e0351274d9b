import { setTimeout as sleep } from "node:timers/promises";
import { type Expression, type SelectQueryBuilder, type SqlBool, sql } from "kysely";
import type { AutomationsApi } from "../../protocol/automations.js";
import { LongreinError } from "../../protocol/errors.js";
import { requireScope } from "../../runtime/actor.js";
import { beforeCursor, isId, timeCursor, toPage } from "../../store/paging.js";
import { fromJson, now } from "../../store/schema.js";
import { visibleIn } from "../../store/visibility.js";
import type { Schedule, ScheduleDraft, Schedules, Start } from "../schedules.js";
import { nextTimes } from "./cron.js";
import { firingsOf, type Summary } from "./firings.js";
import { type AutomationRecord, toRecord, updateAutomation, withAutomation } from "./records.js";
import { requireRightToChange } from "./rights.js";
import { createAutomation, type Definition, replaceAutomation, type Saver } from "./save.js";
import { type AutomationRow, type AutomationTables, type FiringRow, tables } from "./tables.js";

const START_WAIT_MS = 60_000;
const LOOK_MS = 50;

type StartRow = FiringRow & { name: string };
type Listing = Parameters<Schedules["starts"]>[0];

function definitionOf({ order, stamp, secret, ...fields }: ScheduleDraft): Definition {
  return { fields: { ...fields, overlap: "allow" }, delegated: { order, stamp }, secret };
}

function toStart(row: StartRow): Start {
  const { stamp = "", startedThreadId = null, problem = null } = fromJson<Summary>(row.detail);
  return {
    id: row.id,
    schedule: row.name,
    stamp,
    dueAt: row.cause === "manual" ? null : row.fired_at,
    threadId: startedThreadId,
    problem: startedThreadId === null ? problem : null,
    createdAt: row.created_at,
  };
}

function inPage(table: string, { cursor, created }: Listing): Expression<SqlBool> {
  const time = `${table}.created_at`;
  const bounds = created.map(([comparison, bound]) => sql`${sql.ref(time)} ${sql.raw(comparison)} ${bound}`);
  const after = cursor === undefined ? sql`1 = 1` : beforeCursor(time, `${table}.id`, cursor);
  return sql`${sql.join([after, ...bounds], sql` and `)}`;
}

export function schedulesApi(saver: Saver, automations: AutomationsApi): Schedules {
  const { settings, store, actor } = saver;
  const isOwn = (): Expression<SqlBool> => {
    requireScope(actor, "read");
    return sql`automations.source = 'deployment' and coalesce(automations.tenant, '') = ${actor.tenant ?? ""}
      and ${visibleIn("automations", actor)}`;
  };
  const own = (): SelectQueryBuilder<AutomationTables, "automations", AutomationRow> =>
    tables(store.db).selectFrom("automations").selectAll().where(isOwn());
  const ownStarts = (): SelectQueryBuilder<AutomationTables, "firings" | "automations", StartRow> =>
    tables(store.db)
      .selectFrom("firings")
      .innerJoin("automations", "automations.id", "firings.automation_id")
      .selectAll("firings")
      .select("automations.name")
      .where(isOwn())
      .where(sql<boolean>`(run_id is not null or status = 'failed')`);

  async function find(name: string): Promise<AutomationRecord> {
    const row = isId(name) ? await own().where("name", "=", name).executeTakeFirst() : undefined;
    if (row) return toRecord(settings, row);
    throw new LongreinError("not_found", "deployment_not_found", `There is no deployment ${name.slice(0, 100)}.`);
  }

  async function findLive(name: string): Promise<AutomationRecord> {
    const found = await find(name);
    if (found.archived_at === null) return found;
    throw new LongreinError("invalid", "deployment_archived", `The deployment ${name} is archived. Make another.`);
  }

  async function describe(record: AutomationRecord): Promise<Schedule> {
    const { id, name, agent, fields, delegated, paused, archived_at: archivedAt } = record;
    const last = await firingsOf(store.db, id)
      .select("created_at")
      .where("cause", "=", "schedule")
      .where("run_id", "is not", null)
      .orderBy("fired_at", "desc")
      .limit(1)
      .executeTakeFirst();
    const { on, description = name, maxBudgetUsd } = fields;
    return {
      ...{ name, agent, on, description, maxBudgetUsd, paused, archivedAt, order: "", stamp: "", ...delegated },
      nextTimes: archivedAt ? [] : nextTimes(on),
      lastStartedAt: last?.created_at ?? null,
      createdAt: record.created_at,
      updatedAt: record.updated_at,
    };
  }
  const get = async (name: string): Promise<Schedule> => describe(await find(name));
  const findStart = async (id: string): Promise<StartRow | undefined> =>
    isId(id) ? ownStarts().where("firings.id", "=", id).executeTakeFirst() : undefined;

  return {
    get,
    async create(name, draft) {
      await createAutomation(saver, name, definitionOf(draft));
      return get(name);
    },
    async replace({ name, updatedAt }, draft) {
      const found = await findLive(name);
      requireRightToChange(actor, found);
      await replaceAutomation(saver, found, definitionOf(draft), updatedAt);
      return get(name);
    },
    async list({ agent, isPaused, includeArchived, ...listing }) {
      let query = own().where(inPage("automations", listing));
      if (agent !== undefined) query = query.where("agent", "=", agent);
      if (isPaused !== undefined) query = query.where("paused", isPaused ? "is not" : "is", null);
      if (!includeArchived) query = query.where("archived_at", "is", null);
      const rows = await query
        .orderBy("created_at", "desc")
        .orderBy("id", "desc")
        .limit(listing.limit + 1)
        .execute();
      const page = toPage(
        rows,
        listing.limit,
        (row) => describe(toRecord(settings, row)),
        (row) => timeCursor(row.created_at, row.id),
      );
      return { ...page, items: await Promise.all(page.items) };
    },
    async archive(name) {
      const found = await find(name);
      requireScope(actor, "run");
      requireRightToChange(actor, found);
      await withAutomation(saver, found.id, async (trx, { id, archived_at }) => {
        if (archived_at !== null) return;
        await updateAutomation(trx, id, {
          archived_at: now(),
          updated_at: now(),
          next_at: null,
          key_id: null,
          sealed: null,
        });
        await tables(trx)
          .deleteFrom("firings")
          .where("automation_id", "=", id)
          .where("phase", "=", "pending")
          .execute();
      });
      return get(name);
    },
    pause: async (name) => automations.pause((await findLive(name)).id).then(() => get(name)),
    resume: async (name) => automations.resume((await findLive(name)).id).then(() => get(name)),
    async run(name) {
      const { firingId } = await automations.run((await findLive(name)).id);
      for (const until = performance.now() + START_WAIT_MS; performance.now() < until; await sleep(LOOK_MS)) {
        const row = await findStart(firingId);
        if (row) return toStart(row);
      }
      const message = "The run is stored, but no server has started it yet. Look for it among the deployment's runs.";
      throw new LongreinError("conflict", "not_started_yet", message);
    },
    async start(id) {
      const row = await findStart(id);
      if (row) return toStart(row);
      throw new LongreinError("not_found", "deployment_run_not_found", "There is no deployment run with that id.");
    },
    async starts({ schedule, hasFailed, isByHand, ...listing }) {
      let query = ownStarts().where(inPage("firings", listing));
      if (schedule !== undefined) query = query.where("name", "=", schedule);
      if (hasFailed !== undefined) query = query.where("run_id", hasFailed ? "is" : "is not", null);
      if (isByHand !== undefined) query = query.where("cause", isByHand ? "=" : "!=", "manual");
      const rows = await query
        .orderBy("firings.created_at", "desc")
        .orderBy("firings.id", "desc")
        .limit(listing.limit + 1)
        .execute();
      return toPage(rows, listing.limit, toStart, (row) => timeCursor(row.created_at, row.id));
    },
  };
}
