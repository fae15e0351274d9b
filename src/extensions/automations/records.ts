import { resolve } from "node:path";
import { type Expression, type SelectQueryBuilder, type SqlBool, sql } from "kysely";
import type { AutomationFields, Firing } from "../../protocol/automations.js";
import { NO_WORKSPACE } from "../../protocol/own-folder.js";
import type { Actor } from "../../runtime/actor.js";
import { readText } from "../../runtime/settings/environment.js";
import type { Settings } from "../../runtime/settings/types.js";
import { VaultKeys } from "../../runtime/vaults/keys.js";
import { type Db, fromJson, now } from "../../store/schema.js";
import { isAmong, type Visibility, visibleIn } from "../../store/visibility.js";
import { realPathSoFar } from "../../util/paths.js";
import type { ScheduleDraft } from "../schedules.js";
import { nextTimes } from "./cron.js";
import { secretVariableOf } from "./definition.js";
import { type AutomationRow, type AutomationTables, type Keeper, tables } from "./tables.js";

export type Problem = NonNullable<Firing["problem"]>;

export interface Maker {
  actor: Actor;
  /** If it was a stored token. Another may later be given its name. */
  tokenHash?: string;
  personId?: string;
}

export type Delegated = Pick<ScheduleDraft, "order" | "stamp">;

export interface AutomationRecord extends Omit<AutomationRow, "fields" | "delegated" | "maker" | "paused"> {
  fields: AutomationFields;
  delegated: Delegated | null;
  maker: Maker | null;
  paused: Problem | null;
}

/** One that another process has in its file, or that was taken out of this one, does not exist here. */
export function isKnown({ automations }: Settings): Expression<SqlBool> {
  return sql`(automations.source != 'file' or ${isAmong("automations.name", [...automations.keys()])})`;
}

export function known(db: Db, settings: Settings): SelectQueryBuilder<AutomationTables, "automations", AutomationRow> {
  return tables(db).selectFrom("automations").selectAll().where(isKnown(settings));
}

export function toRecord({ automations }: Settings, row: AutomationRow): AutomationRecord {
  const inFile = row.source === "file" ? automations.get(row.name) : undefined;
  return {
    ...row,
    fields: inFile?.fields ?? fromJson(row.fields),
    delegated: fromJson(row.delegated ?? "null"),
    maker: fromJson(row.maker ?? "null"),
    paused: fromJson(row.paused ?? "null"),
  };
}

/** By its id, or by its name among those of the caller's own tenant, where the file's come first. */
export async function findAutomation(
  { settings, store }: Keeper,
  name: string,
  viewer: Visibility = {},
): Promise<AutomationRecord | undefined> {
  if (!/^[\w-]+$/.test(name)) return undefined;
  const row = await known(store.db, settings)
    .where(visibleIn("automations", viewer))
    .where(sql<boolean>`(id = ${name} or (name = ${name} and coalesce(tenant, '') = ${viewer.tenant ?? ""}))`)
    .orderBy(sql`case when id = ${name} then 0 when source = 'file' then 1 else 2 end`)
    .executeTakeFirst();
  return row && toRecord(settings, row);
}

export async function updateAutomation(db: Db, id: string, changes: Partial<AutomationRow>): Promise<void> {
  await tables(db).updateTable("automations").set(changes).where("id", "=", id).execute();
}

/** Does `work` in a transaction that no other on this automation overlaps. Undefined if it has been deleted. */
export function withAutomation<T>(
  { settings, store }: Keeper,
  id: string,
  work: (trx: Db, automation: AutomationRecord) => Promise<T>,
): Promise<T | undefined> {
  return store.transaction(async (trx) => {
    const locking = tables(trx).updateTable("automations").set({ failures: sql`failures` });
    const row = await locking.where("id", "=", id).returningAll().executeTakeFirst();
    return row && work(trx, toRecord(settings, row));
  });
}

export function planned({ on }: AutomationFields, after = new Date()): Pick<AutomationRow, "next_at" | "planned_at"> {
  return { next_at: nextTimes(on, after, 1)[0] ?? null, planned_at: after.toISOString() };
}

/** A time that is due stays due, unless the schedule itself is another. */
export function replanned(before: AutomationRecord, fields: AutomationFields): Partial<AutomationRow> {
  const isSame = before.fields.on.cron === fields.on.cron && before.fields.on.timezone === fields.on.timezone;
  return isSame || before.paused ? {} : planned(fields);
}

export function pausedFor(problem: Problem): Partial<AutomationRow> {
  return { paused: JSON.stringify(problem), next_at: null };
}

export function secretOf({ settings, store }: Keeper, automation: AutomationRecord): string | undefined {
  const { variable } = secretVariableOf(automation.fields.on);
  if (variable !== undefined) return readText(settings.env, variable)?.trim();
  return automation.sealed === null ? undefined : new VaultKeys(settings, store.db).opener()(automation);
}

/** Gives each of the file's automations a row for its state. Only a server's file changes a row that is there. */
export async function declareFileAutomations({ settings, store }: Keeper, by: "server" | "reader"): Promise<void> {
  for (const [name, { fields }] of settings.automations) {
    const { workingDirectory: folder } = fields;
    const workspace = folder === undefined ? NO_WORKSPACE : realPathSoFar(resolve(settings.workspacesRoot, folder));
    const own = { agent: fields.agent ?? "default", workspace, fields: JSON.stringify(fields), updated_at: now() };
    const id = `file-${name}`;
    await store.transaction(async (trx) => {
      const row = await tables(trx)
        .insertInto("automations")
        .values({ id, name, source: "file", ...own, failures: 0, planned_at: now(), created_at: now() })
        .onConflict((conflict) => conflict.column("id").doUpdateSet({ name }))
        .returningAll()
        .executeTakeFirstOrThrow();
      if (by === "reader") return;
      const before = { ...toRecord(settings, row), fields: fromJson<AutomationFields>(row.fields) };
      const plan = row.next_at === null && !row.paused ? planned(fields) : replanned(before, fields);
      await updateAutomation(trx, id, { ...own, ...plan });
    });
  }
}
