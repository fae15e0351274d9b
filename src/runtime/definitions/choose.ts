// What a new thread is made with. It keeps a copy, so no process has to look a version up, and none can go missing.
import { LongreinError } from "../../protocol/errors.js";
import { type Definition, type DefinitionKind, Definitions } from "../../store/definitions.js";
import type { ThreadSetup } from "../../store/records.js";
import type { Db } from "../../store/schema.js";
import type { Actor } from "../actor.js";
import { agentNamed, agentOf } from "../plan/agents.js";
import type { Agent, Settings } from "../settings/types.js";

interface Sources {
  settings: Settings;
  store: { db: Db };
}

export interface Choice {
  agent?: string;
  agentVersion?: number;
  environment?: string;
}

function live<Fields>(kind: DefinitionKind, found: Definition<Fields>): { version: number; fields: Fields } {
  if (found.archivedAt === null) return { version: found.version, fields: found.definition };
  throw new LongreinError("invalid", `${kind}_archived`, `The ${kind} "${found.name}" is archived. Choose another.`);
}

/** The other environments of the settings are the operator's own. */
export function environmentsFor({ environments }: Settings, { tenant }: Pick<Actor, "tenant">): string[] {
  return tenant === undefined ? [...environments.keys()] : ["default"];
}

export async function chooseEnvironment(
  { settings, store }: Sources,
  owner: Pick<Actor, "tenant">,
  name: string,
): Promise<ThreadSetup["environment"]> {
  const stored = await new Definitions(store.db, "environment", owner.tenant).find(name);
  if (stored) return { name, ...live("environment", stored) };
  if (environmentsFor(settings, owner).includes(name)) return { name };
  const message = `There is no environment "${name}". GET /environments lists them.`;
  throw new LongreinError("invalid", "unknown_environment", message);
}

export async function chooseSetup(
  sources: Sources,
  owner: Pick<Actor, "tenant">,
  { agent: name = "default", agentVersion, environment }: Choice,
): Promise<ThreadSetup> {
  const agents = new Definitions(sources.store.db, "agent", owner.tenant);
  const stored = await agents.find(name, agentVersion);
  if (!stored && agentVersion !== undefined && (await agents.find(name)))
    throw new LongreinError("invalid", "unknown_agent", `Agent "${name}" has no version ${agentVersion}.`);
  if (!stored) agentNamed(sources.settings, name, agentVersion);
  const agent = stored && live("agent", stored);
  const wanted = environment ?? agent?.fields.environment;
  return { agent, environment: wanted === undefined ? undefined : await chooseEnvironment(sources, owner, wanted) };
}

export function setupColumn(setup: ThreadSetup): string | null {
  const json = JSON.stringify(setup);
  return json === "{}" ? null : json;
}

/** The agent that a new thread of this name would have. */
export async function latestAgent(sources: Sources, owner: Pick<Actor, "tenant">, name = "default"): Promise<Agent> {
  const setup = setupColumn(await chooseSetup(sources, owner, { agent: name }));
  return agentOf(sources.settings, { agent: name, setup, tenant: owner.tenant });
}
