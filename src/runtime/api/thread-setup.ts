import type { AgentOverrides } from "../../protocol/agents.js";
import { LongreinError } from "../../protocol/errors.js";
import type { ThreadRequest } from "../../protocol/threads.js";
import { Definitions } from "../../store/definitions.js";
import type { ThreadSetup } from "../../store/records.js";
import { unfinishedRuns } from "../../store/runs.js";
import type { Db } from "../../store/schema.js";
import { setupOfThread, type ThreadRow } from "../../store/threads.js";
import { findVault } from "../../store/vaults.js";
import { type Actor, requireAgent, requireScope, requireWholeTenant } from "../actor.js";
import type { Context } from "../context.js";
import { chooseSetup, setupColumn } from "../definitions/choose.js";
import { speaksFor } from "../people/owners.js";
import { agentOf } from "../plan/agents.js";
import type { Agent } from "../settings/types.js";
import { checkLength } from "./definitions.js";

/** To override an agent is to make one. */
function checkOverrides(actor: Actor, overrides: AgentOverrides): void {
  requireScope(actor, "admin");
  requireWholeTenant(actor);
  checkLength("overrides", overrides);
}

/** The operator gave an environment's credentials and folders to certain agents, with certain policies. */
function checkEnvironment(actor: Actor, environment: ThreadSetup["environment"]): void {
  if (actor.agents) requireWholeTenant(actor);
  const fields = environment?.fields;
  if (fields && !fields.credentials?.length && !fields.mounts?.length) return;
  requireScope(actor, "admin");
}

/** Only an admin can list vaults, so a caller that knows an id has been given it. */
async function vaultsOf(
  { store }: Context,
  actor: Actor,
  { vaults = [], userId }: ThreadRequest,
): Promise<string[] | undefined> {
  for (const [index, id] of vaults.entries()) {
    const vault = await findVault(store.db, actor.tenant ?? null, id);
    if (!vault)
      throw new LongreinError("not_found", "vault_not_found", `vaults.${index}: there is no vault with that id.`);
    if (vault.archived_at !== null)
      throw new LongreinError("invalid", "vault_archived", `The vault ${id} is archived.`);
    if (vault.user_id !== null && (vault.user_id !== userId || !speaksFor(actor, userId)))
      throw new LongreinError("forbidden", "vault_not_allowed", `The vault ${id} serves only its own user's threads.`);
  }
  return vaults.length > 0 ? [...new Set(vaults)] : undefined;
}

/** A new thread's agent, and what the thread keeps in order to have the same one always. */
export async function setUpThread(
  context: Context,
  actor: Actor,
  request: ThreadRequest,
): Promise<{ agent: Agent; setup: string | null }> {
  const { agent: name = "default", agentVersion, overrides, environment } = request;
  if (overrides) checkOverrides(actor, overrides);
  const chosen = await chooseSetup(context, actor, request);
  requireAgent(actor, name);
  if (environment !== undefined) checkEnvironment(actor, chosen.environment);
  // An earlier version may allow what an admin has since taken away.
  if (
    agentVersion !== undefined &&
    agentVersion !== (await new Definitions(context.store.db, "agent", actor.tenant).find(name))?.version
  )
    requireScope(actor, "admin");
  const setup = setupColumn({
    ...chosen,
    overrides,
    vaults: await vaultsOf(context, actor, request),
    isUserUnproven: speaksFor(actor, request.userId) ? undefined : true,
  });
  return { agent: agentOf(context.settings, { agent: name, setup, tenant: actor.tenant }), setup };
}

/** The thread's `setup` with other overrides. `trx` holds the thread. */
export async function overridden(
  { settings }: Context,
  actor: Actor,
  trx: Db,
  thread: ThreadRow,
  overrides: AgentOverrides,
): Promise<string | null> {
  checkOverrides(actor, overrides);
  const [run] = await unfinishedRuns(trx, thread.id);
  if (run) {
    const message = `The thread is busy with run ${run.id}. Change its overrides when that has ended.`;
    throw new LongreinError("conflict", "thread_busy", message, { details: { runId: run.id } });
  }
  const setup = setupColumn({ ...setupOfThread(thread), overrides });
  agentOf(settings, { ...thread, setup });
  return setup;
}
