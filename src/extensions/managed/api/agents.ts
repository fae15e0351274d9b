import type { BetaManagedAgentsAgent } from "@anthropic-ai/sdk/resources/beta/agents/agents";
import type { AgentOverrides, AgentSummary } from "../../../protocol/agents.js";
import { codeOf } from "../../../protocol/errors.js";
import type { Page } from "../../../protocol/paging.js";
import { requireScope } from "../../../runtime/actor.js";
import { type AgentSpec, changedSpec, fieldsOf, specOf } from "../agent-spec.js";
import { invalid, missing, newId } from "../ids.js";
import type { AgentCreate, AgentQuery, AgentUpdate } from "../wire/agents.js";
import { patched } from "../wire/common.js";
import type { Caller } from "./caller.js";
import { NO_TIME, runtimePage } from "./pages.js";
import { Skills } from "./skills.js";

const MAX_TRIES = 5;

/** One of the settings shows as version 1. */
function showAgent(agent: AgentSummary): BetaManagedAgentsAgent {
  const { name, definition } = agent;
  return {
    id: name,
    type: "agent",
    version: agent.version ?? 1,
    name: definition?.displayName ?? name,
    description: definition?.description ?? null,
    metadata: definition?.metadata ?? {},
    ...specOf(agent),
    execution_identity: { type: "service_account" },
    multiagent: null,
    created_at: agent.createdAt ?? NO_TIME,
    updated_at: agent.updatedAt ?? NO_TIME,
    archived_at: agent.archivedAt ?? null,
  };
}

/** The runtime's stored agents. An agent's id is its name there. */
export class Agents {
  constructor(private readonly caller: Caller) {}

  async create(given: AgentCreate): Promise<BetaManagedAgentsAgent> {
    requireScope(this.caller.actor, "admin");
    const blank = { model: { id: given.model.id }, system: null, tools: [], mcp_servers: [], skills: [] };
    const agent = await this.caller.core.agents.create({
      ...(await this.fieldsOf(changedSpec(blank, given))),
      name: newId("agent"),
      displayName: given.name,
      description: given.description || undefined,
      metadata: given.metadata ?? {},
    });
    await this.caller.announce({ type: "agent.created", id: agent.name, agent_id: agent.name });
    return showAgent(agent);
  }

  /** `isStored` is false for one of the settings. */
  async find(id: string, version?: number | null): Promise<{ agent: BetaManagedAgentsAgent; isStored: boolean }> {
    const { agents } = this.caller.core;
    const latest = await agents.get(id);
    const isStored = latest.version !== undefined;
    if (!version || version === (latest.version ?? 1)) return { agent: showAgent(latest), isStored };
    if (!isStored) throw missing("agent version", `${id} ${version}`);
    return { agent: showAgent(await agents.get(id, { version })), isStored };
  }

  async list(query: AgentQuery): Promise<Page<BetaManagedAgentsAgent>> {
    const { "created_at[gte]": from = "", "created_at[lte]": to = "~", include_archived: includeArchived } = query;
    // A client stops at a page that is empty.
    for (let { page } = query; ; ) {
      const found = await this.caller.core.agents.list({
        ...runtimePage({ ...query, page }),
        includeArchived,
        only: "stored",
      });
      const all = found.items.map(showAgent);
      const items = all.filter(({ created_at }) => created_at >= from && created_at <= to);
      const nextCursor = all.some(({ created_at }) => created_at < from) ? null : found.nextCursor;
      if (items.length > 0 || nextCursor === null) return { items, nextCursor };
      page = nextCursor;
    }
  }

  async versions(id: string, query: { limit: number; page?: string }): Promise<Page<BetaManagedAgentsAgent>> {
    const { items, nextCursor } = await this.caller.core.agents.versions(id, runtimePage(query));
    return { items: items.map(showAgent), nextCursor };
  }

  async update(id: string, given: AgentUpdate): Promise<BetaManagedAgentsAgent> {
    requireScope(this.caller.actor, "admin");
    for (let tries = 1; ; tries++) {
      try {
        return await this.#update(await this.caller.core.agents.get(id), given);
      } catch (error) {
        // With no version named, the change applies to whichever came in between.
        if (codeOf(error) !== "version_conflict" || given.version !== undefined || tries === MAX_TRIES) throw error;
      }
    }
  }

  async archive(id: string): Promise<BetaManagedAgentsAgent> {
    requireScope(this.caller.actor, "admin");
    const { archivedAt } = await this.caller.core.agents.get(id);
    const agent = await this.caller.core.agents.archive(id);
    if (!archivedAt) await this.caller.announce({ type: "agent.archived", id, agent_id: id });
    return showAgent(agent);
  }

  /** The runtime's fields for those parts of `spec` that `given` changes, so that edits made elsewhere stay. */
  async changedFields(spec: AgentSpec, given: Pick<AgentUpdate, keyof AgentSpec>): Promise<AgentOverrides> {
    const isRetooled = [given.tools, given.mcp_servers, given.skills].some((part) => part !== undefined);
    const all = isRetooled ? await this.fieldsOf(spec) : fieldsOf(spec, []);
    const { model, effort, systemPrompt, tools, toolTiers, clientTools, mcpServers, skills, annotations } = all;
    return {
      ...(given.model && { model, effort }),
      ...(given.system !== undefined && { systemPrompt }),
      ...(isRetooled && { tools, toolTiers, clientTools, mcpServers, skills, annotations }),
    };
  }

  async fieldsOf(spec: AgentSpec): Promise<AgentOverrides> {
    const skills = new Skills(this.caller);
    const versions = await Promise.all(spec.skills.map(({ skill_id, version }) => skills.version(skill_id, version)));
    const names = versions.map(({ name }) => name);
    if (new Set(names).size < names.length)
      throw invalid("invalid_request", "skills: two have the same name. Keep one.");
    return fieldsOf(spec, names);
  }

  async #update(latest: AgentSummary, given: AgentUpdate): Promise<BetaManagedAgentsAgent> {
    const { name: id, definition = {} } = latest;
    const agent = await this.caller.core.agents.update(id, {
      ...definition,
      ...(await this.changedFields(changedSpec(specOf(latest), given), given)),
      displayName: given.name ?? definition.displayName,
      description: given.description === undefined ? definition.description : given.description || undefined,
      metadata: given.metadata ? patched(definition.metadata, given.metadata) : definition.metadata,
      expectedVersion: given.version ?? latest.version,
    });
    if (agent.version !== latest.version) await this.caller.announce({ type: "agent.updated", id, agent_id: id });
    return showAgent(agent);
  }
}
