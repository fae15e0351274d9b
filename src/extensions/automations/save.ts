import { randomBytes, randomUUID } from "node:crypto";
import { findFlow } from "../../flows/definition/catalogue.js";
import { resolveInputs } from "../../flows/definition/inputs.js";
import type { AutomationFields } from "../../protocol/automations.js";
import { LongreinError } from "../../protocol/errors.js";
import { NO_WORKSPACE } from "../../protocol/own-folder.js";
import type { Actor } from "../../runtime/actor.js";
import type { CoreApi, ExtensionApis } from "../../runtime/core.js";
import { latestAgent } from "../../runtime/definitions/choose.js";
import { readText } from "../../runtime/settings/environment.js";
import type { Settings } from "../../runtime/settings/types.js";
import { workspaceOf } from "../../runtime/tenants/root.js";
import { VaultKeys } from "../../runtime/vaults/keys.js";
import { now } from "../../store/schema.js";
import { type Fault, faultIn, faultInSchedule, secretFault, secretVariableOf } from "./definition.js";
import { withDelivery } from "./flow-request.js";
import {
  type AutomationRecord,
  type Delegated,
  planned,
  replanned,
  updateAutomation,
  withAutomation,
} from "./records.js";
import { isMaker, makerFrom, requireRightToRun, requireRightToTrigger } from "./rights.js";
import { type AutomationRow, type Keeper, tables } from "./tables.js";

/** For each tenant, and for the operator. */
const MAX_AUTOMATIONS = 1000;

export interface Saver extends Keeper {
  actor: Actor;
  api: CoreApi & Pick<ExtensionApis, "repositoryAt">;
}

export interface Definition {
  fields: AutomationFields;
  delegated?: Delegated;
  /** Null erases the stored one, and undefined keeps it. */
  secret: string | null | undefined;
}

type Columns = Pick<AutomationRow, "agent" | "workspace" | "fields" | "delegated" | "maker" | "updated_at"> &
  Partial<Pick<AutomationRow, "key_id" | "sealed">>;

/** With a signing secret of its own, if it takes deliveries and names no variable. */
export function signedDefinition(actor: Actor, fields: AutomationFields, before?: AutomationRecord): Definition {
  const { on } = fields;
  if (!(on.webhook ?? on.forge) || secretVariableOf(on).variable !== undefined) return { fields, secret: null };
  // Whoever knew the secret could otherwise set off work with a new maker's rights.
  const keepsSecret = before?.sealed && isMaker(actor, before.maker);
  return { fields, secret: keepsSecret ? undefined : `whsec_${randomBytes(32).toString("base64")}` };
}

function faultInSecret({ env }: Settings, { on }: AutomationFields): Fault | undefined {
  const { path, variable } = secretVariableOf(on);
  const message = variable && secretFault(variable, readText(env, variable)?.trim());
  return message ? { path, message } : undefined;
}

function faultInDeployment(on: AutomationFields["on"]): Fault | undefined {
  const fault = faultInSchedule(on);
  return fault && { ...fault, path: ["schedule", fault.path.includes("cron") ? "expression" : "timezone"] };
}

function refusalOf({ path, message }: Fault): LongreinError {
  const field = path.join(".");
  const details = { faults: [{ field, message }] };
  return new LongreinError("invalid", "invalid_request", `${field}: ${message}`, { details });
}

function checkFlow({ tools }: Settings, workspace: string, { on, flow: key, inputs: given }: AutomationFields): void {
  if (key === undefined) return;
  const { flow, inputs } = withDelivery(findFlow(key, workspace, tools), given, on.cron ? undefined : "{}");
  resolveInputs(flow, inputs);
}

/** Refuses now what would only fail each firing later. */
async function columnsFor(saver: Saver, id: string, { fields, delegated, secret }: Definition): Promise<Columns> {
  const { settings, store, actor, api } = saver;
  const { workingDirectory: folder, on } = fields;
  requireRightToTrigger(actor, fields);
  const fault = delegated ? faultInDeployment(on) : (faultIn(fields) ?? faultInSecret(settings, fields));
  if (fault) throw refusalOf(fault);
  const agent = (await latestAgent({ settings, store }, actor, fields.agent)).name;
  const workspace = folder === undefined ? NO_WORKSPACE : workspaceOf(settings, actor.tenant, folder);
  requireRightToRun(actor, { fields, agent, workspace });
  if (on.forge) api.repositoryAt?.(on.forge);
  checkFlow(settings, workspace, fields);
  return {
    agent,
    workspace,
    fields: JSON.stringify(fields),
    delegated: delegated ? JSON.stringify(delegated) : null,
    maker: JSON.stringify(await makerFrom(store.db, actor)),
    updated_at: now(),
    ...(secret === null && { key_id: null, sealed: null }),
    ...(secret && (await new VaultKeys(settings, store.db).seal(id, secret))),
  };
}

async function requireRoom({ store }: Keeper, tenant: string | null): Promise<void> {
  const siblings = await tables(store.db)
    .selectFrom("automations")
    .select("id")
    .where("source", "!=", "file")
    .where((row) => row.and({ tenant, archived_at: null }))
    .execute();
  if (siblings.length < MAX_AUTOMATIONS) return;
  throw new LongreinError(
    "conflict",
    "too_many_automations",
    `There are ${MAX_AUTOMATIONS} automations. Delete some first.`,
  );
}

/** Gives its id. */
export async function createAutomation(saver: Saver, name: string, definition: Definition): Promise<string> {
  const { settings, store, actor } = saver;
  const [id, tenant] = [randomUUID(), actor.tenant ?? null];
  const columns = await columnsFor(saver, id, definition);
  await requireRoom(saver, tenant);
  const state = { paused: null, failures: 0, created_at: now(), archived_at: null, ...planned(definition.fields) };
  const insert = tables(store.db)
    .insertInto("automations")
    .values({ id, name, source: definition.delegated ? "deployment" : "api", tenant, ...columns, ...state })
    .onConflict((conflict) => conflict.doNothing())
    .returning("id");
  const isInFile = tenant === null && settings.automations.has(name);
  if (!isInFile && (await insert.executeTakeFirst())) return id;
  throw new LongreinError(
    "conflict",
    "automation_exists",
    `There is already an automation "${name}". Choose another name.`,
  );
}

/** `seenAt` is when what the new definition was worked out from had been saved. */
export async function replaceAutomation(
  saver: Saver,
  found: AutomationRecord,
  definition: Definition,
  seenAt = found.updated_at,
): Promise<void> {
  const { id, tenant, name } = found;
  if (tenant !== (saver.actor.tenant ?? null)) {
    const message = `"${name}" would have your rights, and belongs to tenant ${tenant}. Change it with a token of theirs.`;
    throw new LongreinError("forbidden", "tenant_only", message);
  }
  const columns = await columnsFor(saver, id, definition);
  await withAutomation(saver, id, async (trx, before) => {
    if (before.updated_at !== seenAt)
      throw new LongreinError("conflict", "automation_changed", `Someone else changed "${name}" meanwhile. Try again.`);
    await updateAutomation(trx, id, { ...columns, ...replanned(before, definition.fields) });
  });
}
