import { randomUUID } from "node:crypto";
import {
  type Automation,
  type AutomationsApi,
  automationFieldsSchema,
  automationRequestSchema,
  firingQuerySchema,
  type SavedAutomation,
} from "../../protocol/automations.js";
import { LongreinError } from "../../protocol/errors.js";
import type { Scope } from "../../protocol/overview.js";
import { pageQuerySchema } from "../../protocol/paging.js";
import { parseRequest } from "../../protocol/parse.js";
import { requireScope, requireScopeAt } from "../../runtime/actor.js";
import { hashKeyed } from "../../runtime/api/idempotency.js";
import type { Context } from "../../runtime/context.js";
import { newestFirst } from "../../store/paging.js";
import { visibleIn } from "../../store/visibility.js";
import type { OpenExtension } from "../extension.js";
import { nextTimes } from "./cron.js";
import { budgetsOf } from "./definition.js";
import { schedulesApi } from "./deployments.js";
import { describeFiring, listFirings, spending } from "./firings.js";
import { enqueue } from "./queue.js";
import {
  type AutomationRecord,
  declareFileAutomations,
  findAutomation,
  known,
  pausedFor,
  planned,
  toRecord,
  updateAutomation,
  withAutomation,
} from "./records.js";
import { actorFor, requireRightToChange, requireRightToRun } from "./rights.js";
import { createAutomation, type Definition, replaceAutomation, type Saver, signedDefinition } from "./save.js";
import { type Keeper, tables } from "./tables.js";

declare module "../../runtime/core.js" {
  interface ExtensionApis {
    automations: AutomationsApi;
  }
}

function notFound(name: string): LongreinError {
  return new LongreinError("not_found", "automation_not_found", `There is no automation ${name.slice(0, 100)}.`);
}

async function describe({ store }: Keeper, automation: AutomationRecord): Promise<Automation> {
  const { id, name, source, tenant, fields, maker, paused } = automation;
  const [{ spent }, last] = await Promise.all([spending(store.db, id), listFirings(store.db, id, { limit: 1 })]);
  const budgets = automation.delegated ? { firingUsd: fields.maxBudgetUsd ?? null, dailyUsd: null } : budgetsOf(fields);
  return {
    name,
    ...fields,
    automationId: id,
    source,
    tenant,
    createdBy: maker?.actor.name ?? null,
    paused,
    nextTimes: paused ? [] : nextTimes(fields.on),
    // A delivery comes with no token, and so with no tenant in whose names to look.
    triggerPath: fields.on.webhook || fields.on.forge ? `/automations/${tenant ? id : name}/trigger` : null,
    budget: { ...budgets, spentTodayUsd: spent },
    lastRun: last.items[0] ?? null,
  };
}

function automationsApi(saver: Saver, declared: () => Promise<void>): AutomationsApi {
  const { settings, store, actor } = saver;

  async function find(scope: Scope, name: string): Promise<AutomationRecord> {
    requireScope(actor, scope);
    await declared();
    const automation = await findAutomation(saver, name, actor);
    if (automation?.archived_at !== null) throw notFound(name);
    requireScopeAt(actor, scope, automation);
    return automation;
  }
  const get = async (name: string): Promise<Automation> => describe(saver, await find("read", name));
  const shown = async (id: string, { secret }: Definition): Promise<SavedAutomation> => ({
    ...(await get(id)),
    secret: secret ?? undefined,
  });

  return {
    get,
    async list(query = {}) {
      requireScope(actor, "read");
      const { limit, cursor } = parseRequest(pageQuerySchema, query);
      await declared();
      const listing = known(store.db, settings).where(visibleIn("automations", actor)).where("archived_at", "is", null);
      const page = await newestFirst(listing, "created_at", { limit, cursor }, (row) =>
        describe(saver, toRecord(settings, row)),
      );
      return { ...page, items: await Promise.all(page.items) };
    },
    async create(input) {
      requireScope(actor, "run");
      const { name, ...fields } = parseRequest(automationRequestSchema, input);
      const definition = signedDefinition(actor, fields);
      return shown(await createAutomation(saver, name, definition), definition);
    },
    async update(name, input) {
      const automation = await find("run", name);
      requireRightToChange(actor, automation);
      if (automation.delegated)
        throw new LongreinError("conflict", "automation_is_deployment", `Change "${name}" at /v1/deployments.`);
      const definition = signedDefinition(actor, parseRequest(automationFieldsSchema, input), automation);
      await replaceAutomation(saver, automation, definition);
      return shown(automation.id, definition);
    },
    async delete(name) {
      const automation = await find("run", name);
      requireRightToChange(actor, automation);
      await tables(store.db).deleteFrom("automations").where("id", "=", automation.id).execute();
    },
    async pause(name) {
      const { id, paused } = await find("run", name);
      if (!paused)
        await updateAutomation(store.db, id, pausedFor({ code: "manual", message: `Paused by ${actor.name}.` }));
      return get(id);
    },
    async resume(name) {
      const automation = await find("run", name);
      requireRightToRun(actor, automation);
      await actorFor(saver, automation);
      await withAutomation(saver, automation.id, async (trx, { id, paused, fields, archived_at }) => {
        if (paused && !archived_at) await updateAutomation(trx, id, { paused: null, failures: 0, ...planned(fields) });
      });
      return get(automation.id);
    },
    async run(name, { idempotencyKey = randomUUID() } = {}) {
      const found = await find("run", name);
      requireRightToRun(actor, found);
      const { id } = found;
      const key = ["manual", hashKeyed(actor, idempotencyKey, id).key];
      const firing = { cause: "manual", key, detail: { by: actor.name } } as const;
      const queued = await withAutomation(saver, id, (trx, automation) => enqueue(trx, automation, firing));
      if (!queued?.id) throw notFound(name);
      return describeFiring(store.db, queued.id);
    },
    async runs(name, query = {}) {
      const { id } = await find("read", name);
      return listFirings(store.db, id, parseRequest(firingQuerySchema, query));
    },
  };
}

export function openAutomations({ settings, store }: Context): OpenExtension {
  let isDeclared = false;
  const declared = async (): Promise<void> => {
    if (!isDeclared) await declareFileAutomations({ settings, store }, "reader");
    isDeclared = true;
  };
  return {
    api(actor, api) {
      const saver = { settings, store, actor, api };
      const automations = automationsApi(saver, declared);
      return { automations, schedules: schedulesApi(saver, automations) };
    },
    embedded: ["automations"],
  };
}
