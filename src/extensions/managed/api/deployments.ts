import type { BetaManagedAgentsDeploymentRun } from "@anthropic-ai/sdk/resources/beta/deployment-runs";
import type { BetaManagedAgentsDeployment } from "@anthropic-ai/sdk/resources/beta/deployments";
import type { Page } from "../../../protocol/paging.js";
import { requireScope, requireWholeTenant } from "../../../runtime/actor.js";
import type { CoreApi, ExtensionApis } from "../../../runtime/core.js";
import type { CreatedRange } from "../../../server/managed/pages.js";
import { notSupported } from "../../../server/managed/refusals.js";
import { fromJson } from "../../../store/schema.js";
import type { CreatedBounds, ScheduleDraft, Schedules } from "../../schedules.js";
import { dollarsOf } from "../events/usage.js";
import { invalid, newId } from "../ids.js";
import { type Order, RUN_PREFIX, showDeployment, showDeploymentRun } from "../show-deployment.js";
import { patched } from "../wire/common.js";
import type { DeploymentCreate, DeploymentQuery, DeploymentRunQuery, DeploymentUpdate } from "../wire/deployments.js";
import { Agents } from "./agents.js";
import type { Caller } from "./caller.js";
import { Environments } from "./environments.js";
import { Files } from "./files.js";
import { promptOf } from "./prompts.js";
import { threadTitleOf } from "./start-session.js";
import { Vaults } from "./vaults.js";

/** A deployment is read whole for each list. Files are for more than this. */
const MAX_ORDER_LENGTH = 1_000_000;
const COMPARISONS = [
  [">", "created_at[gt]"],
  [">=", "created_at[gte]"],
  ["<", "created_at[lt]"],
  ["<=", "created_at[lte]"],
] as const;

function boundsOf(range: CreatedRange): CreatedBounds {
  return COMPARISONS.flatMap(([comparison, key]) => (range[key] ? [[comparison, range[key]] as const] : []));
}

function requireUnarchived(kind: string, { id, archived_at }: { id: string; archived_at: string | null }): void {
  if (archived_at !== null) throw invalid(`${kind}_archived`, `The ${kind} ${id} is archived. Choose another.`);
}

/** Tokens are stored by their resources' places, so they stay for as long as those do. */
function draftOf({ resources, ...given }: Order, hasNewResources: boolean): ScheduleDraft {
  const tokens = resources?.map((each) => ("url" in each ? each.authorization_token : null)) ?? [];
  const shown = resources?.map((each) => ({ ...each, authorization_token: undefined }));
  const order = JSON.stringify({ ...given, resources: shown });
  if (order.length > MAX_ORDER_LENGTH)
    throw invalid(
      "invalid_request",
      `A deployment may hold ${MAX_ORDER_LENGTH} characters. Upload long content as a file.`,
    );
  const { name, agent, schedule, budget } = given;
  const secret = tokens.some(Boolean) ? JSON.stringify(tokens) : null;
  return {
    description: threadTitleOf(name) ?? "",
    agent: agent.id,
    on: schedule ? { cron: schedule.expression, timezone: schedule.timezone } : {},
    maxBudgetUsd: budget ? dollarsOf(budget.max_list_cost) : undefined,
    order,
    stamp: JSON.stringify(agent),
    secret: hasNewResources ? secret : undefined,
  };
}

/** A deployment is an automation whose work is to start a session. */
export class Deployments {
  constructor(private readonly caller: Caller) {}

  async create(given: DeploymentCreate): Promise<BetaManagedAgentsDeployment> {
    await this.#check(given);
    const order = { ...given, agent: await this.#pin(given.agent) };
    return showDeployment(await this.#schedules.create(newId("depl"), draftOf(order, true)));
  }

  async update(id: string, given: DeploymentUpdate): Promise<BetaManagedAgentsDeployment> {
    const stored = await this.#schedules.get(id);
    await this.#check(given);
    const before = fromJson<Order>(stored.order);
    const agent = given.agent ? await this.#pin(given.agent) : before.agent;
    const order = { ...before, ...given, agent, metadata: patched(before.metadata ?? {}, given.metadata) };
    return showDeployment(await this.#schedules.replace(stored, draftOf(order, given.resources !== undefined)));
  }

  async get(id: string): Promise<BetaManagedAgentsDeployment> {
    return showDeployment(await this.#schedules.get(id));
  }

  async list(query: DeploymentQuery): Promise<Page<BetaManagedAgentsDeployment>> {
    const { limit, page: cursor, agent_id: agent, status, include_archived: includeArchived } = query;
    const isPaused = status && status === "paused";
    const page = await this.#schedules.list({
      limit,
      cursor,
      agent,
      isPaused,
      includeArchived,
      created: boundsOf(query),
    });
    return { ...page, items: page.items.map(showDeployment) };
  }

  async change(id: string, action: "archive" | "pause" | "resume"): Promise<BetaManagedAgentsDeployment> {
    return showDeployment(await this.#schedules[action](id));
  }

  async run(id: string): Promise<BetaManagedAgentsDeploymentRun> {
    return showDeploymentRun(await this.#schedules.run(id));
  }

  async getRun(id: string): Promise<BetaManagedAgentsDeploymentRun> {
    return showDeploymentRun(await this.#schedules.start(id.startsWith(RUN_PREFIX) ? id.slice(RUN_PREFIX.length) : ""));
  }

  async listRuns(query: DeploymentRunQuery): Promise<Page<BetaManagedAgentsDeploymentRun>> {
    const { limit, page: cursor, deployment_id: schedule, has_error: hasFailed, trigger_type } = query;
    const isByHand = trigger_type && trigger_type === "manual";
    const page = await this.#schedules.starts({
      limit,
      cursor,
      schedule,
      hasFailed,
      isByHand,
      created: boundsOf(query),
    });
    return { ...page, items: page.items.map(showDeploymentRun) };
  }

  get #schedules(): Schedules {
    const { schedules }: CoreApi & Pick<ExtensionApis, "schedules"> = this.caller.core;
    if (schedules) return schedules;
    throw notSupported("deployments in a build without automations");
  }

  async #pin({ id, version }: DeploymentCreate["agent"]): Promise<Order["agent"]> {
    const { agent } = await new Agents(this.caller).find(id, version);
    requireUnarchived("agent", agent);
    return { type: "agent", id: agent.id, version: agent.version };
  }

  /** It goes on using a version of its agent after there is a later one, which only an admin may. */
  async #check({ environment_id, vault_ids, resources, initial_events }: DeploymentUpdate): Promise<void> {
    const { caller } = this;
    requireScope(caller.actor, "admin");
    requireWholeTenant(caller.actor);
    const files = new Files(caller);
    if (environment_id) requireUnarchived("environment", await new Environments(caller).get(environment_id));
    for (const id of vault_ids ?? []) requireUnarchived("vault", await new Vaults(caller).get(id));
    for (const resource of resources ?? []) if (resource.type === "file") await files.open(resource.file_id);
    for (const { content } of initial_events ?? []) await promptOf(content, files);
  }
}
