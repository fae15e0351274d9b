import { randomBytes, randomUUID } from "node:crypto";
import { findFlow } from "../../flows/definition/catalogue.js";
import { resolveInputs } from "../../flows/definition/inputs.js";
import type { AutomationFields } from "../../protocol/automations.js";
import { LongreinError } from "../../protocol/errors.js";
import type { Actor } from "../../runtime/actor.js";
import type { CoreApi, ExtensionApis } from "../../runtime/core.js";
import { latestAgent } from "../../runtime/definitions/choose.js";
import { readText } from "../../runtime/settings/environment.js";
import type { Settings } from "../../runtime/settings/types.js";
import { workspaceOf } from "../../runtime/tenants/root.js";
import { now } from "../../store/schema.js";
import { type Fault, faultIn, secretFault, secretVariableOf } from "./definition.js";
import { withDelivery } from "./flow-request.js";
import { type AutomationRecord, planned, replanned, updateAutomation, withAutomation } from "./records.js";
import { isMaker, makerFrom, requireRightToRun, requireRightToTrigger } from "./rights.js";
import { type AutomationRow, type Keeper, tables } from "./tables.js";

/** For each tenant, and for the operator. */
const MAX_AUTOMATIONS = 1000;

export interface Saver extends Keeper {
  actor: Actor;
  api: CoreApi & Pick<ExtensionApis, "repositoryAt">;
}

/** The secret is there only if it was made now. */
export interface Saved {
  id: string;
  secret: string | undefined;
}

export function refusalOf({ path, message }: Fault): LongreinError {
  const field = path.join(".");
  return new LongreinError("invalid", "invalid_request", `${field}: ${message}`, {
    details: { faults: [{ field, message }] },
  });
}

function faultInSecret({ env }: Settings, { on }: AutomationFields): Fault | undefined {
  const { path, variable } = secretVariableOf(on);
  const message = variable && secretFault(variable, readText(env, variable)?.trim());
  return message ? { path, message } : undefined;
}

/** Refuses now what would only fail each firing later. */
async function columnsFor(
  { settings, store, actor, api }: Saver,
  fields: AutomationFields,
): Promise<Pick<AutomationRow, "agent" | "workspace" | "fields" | "maker" | "updated_at">> {
  requireRightToTrigger(actor, fields);
  const fault = faultIn(fields) ?? faultInSecret(settings, fields);
  if (fault) throw refusalOf(fault);
  const agent = (await latestAgent({ settings, store }, actor, fields.agent)).name;
  const workspace = workspaceOf(settings, actor.tenant, fields.workingDirectory);
  requireRightToRun(actor, { fields, agent, workspace });
  if (fields.on.forge) api.repositoryAt?.(fields.on.forge);
  if (fields.flow !== undefined) {
    const { flow, inputs } = withDelivery(
      findFlow(fields.flow, workspace, settings.tools),
      fields.inputs,
      fields.on.cron ? undefined : "{}",
    );
    resolveInputs(flow, inputs);
  }
  const maker = JSON.stringify(await makerFrom(store.db, actor));
  return { agent, workspace, fields: JSON.stringify(fields), maker, updated_at: now() };
}

function needsOwnSecret({ on }: AutomationFields): boolean {
  return Boolean(on.webhook ?? on.forge) && secretVariableOf(on).variable === undefined;
}

function newSecret(): string {
  return `whsec_${randomBytes(32).toString("base64")}`;
}

export async function createAutomation(saver: Saver, name: string, fields: AutomationFields): Promise<Saved> {
  const { settings, store, actor } = saver;
  const tenant = actor.tenant ?? null;
  const columns = await columnsFor(saver, fields);
  const siblings = await tables(store.db)
    .selectFrom("automations")
    .select("id")
    .where((row) => row.and({ source: "api", tenant }))
    .execute();
  if (siblings.length >= MAX_AUTOMATIONS)
    throw new LongreinError(
      "conflict",
      "too_many_automations",
      `There are ${MAX_AUTOMATIONS} automations. Delete some first.`,
    );
  const [id, secret] = [randomUUID(), needsOwnSecret(fields) ? newSecret() : undefined];
  const state = { secret: secret ?? null, paused: null, failures: 0, created_at: now(), ...planned(fields) };
  const insert = tables(store.db)
    .insertInto("automations")
    .values({ id, name, source: "api", tenant, ...columns, ...state })
    .onConflict((conflict) => conflict.doNothing())
    .returning("id");
  const isInFile = tenant === null && settings.automations.has(name);
  if (!isInFile && (await insert.executeTakeFirst())) return { id, secret };
  throw new LongreinError(
    "conflict",
    "automation_exists",
    `There is already an automation "${name}". Choose another name.`,
  );
}

export async function replaceAutomation(
  saver: Saver,
  found: AutomationRecord,
  fields: AutomationFields,
): Promise<Saved> {
  const { id, tenant, name } = found;
  if (tenant !== (saver.actor.tenant ?? null)) {
    const message = `"${name}" would have your rights, and belongs to tenant ${tenant}. Change it with a token of theirs.`;
    throw new LongreinError("forbidden", "tenant_only", message);
  }
  const columns = await columnsFor(saver, fields);
  const secret = await withAutomation(saver, id, async (trx, before) => {
    // Whoever knew the secret could otherwise set off work with the new maker's rights.
    const isSameMaker = isMaker(saver.actor, before.maker);
    const made = needsOwnSecret(fields) && !(before.secret && isSameMaker) ? newSecret() : undefined;
    const kept = needsOwnSecret(fields) ? (made ?? before.secret) : null;
    await updateAutomation(trx, id, { ...columns, ...replanned(before, fields), secret: kept });
    return made;
  });
  return { id, secret };
}
