import type {
  BetaEnvironment,
  BetaEnvironmentDeleteResponse,
} from "@anthropic-ai/sdk/resources/beta/environments/environments";
import type { EnvironmentSummary } from "../../../protocol/environments.js";
import type { Page } from "../../../protocol/paging.js";
import { requireScope } from "../../../runtime/actor.js";
import { changedConfig, configOf, fieldsOfConfig, OPEN_CONFIG } from "../environment-config.js";
import { invalid, newId } from "../ids.js";
import { patched } from "../wire/common.js";
import type { EnvironmentCreate, EnvironmentUpdate } from "../wire/environments.js";
import type { Caller } from "./caller.js";
import { NO_TIME, runtimePage } from "./pages.js";

function showEnvironment({ name, definition, ...stored }: EnvironmentSummary): BetaEnvironment {
  return {
    id: name,
    type: "environment",
    name: definition?.displayName ?? name,
    description: definition?.description ?? null,
    metadata: definition?.metadata ?? {},
    config: configOf(definition),
    created_at: stored.createdAt ?? NO_TIME,
    updated_at: stored.updatedAt ?? NO_TIME,
    archived_at: stored.archivedAt ?? null,
  };
}

/** The runtime's stored environments. An environment's id is its name there. */
export class Environments {
  constructor(private readonly caller: Caller) {}

  async create({ name, description, metadata, config }: EnvironmentCreate): Promise<BetaEnvironment> {
    const environment = await this.caller.core.environments.create({
      ...fieldsOfConfig(changedConfig(OPEN_CONFIG, config)),
      view: "system",
      name: newId("env"),
      displayName: name,
      description: description ?? undefined,
      metadata: metadata ?? {},
    });
    await this.#announce("created", environment.name);
    return showEnvironment(environment);
  }

  async get(id: string): Promise<BetaEnvironment> {
    return showEnvironment(await this.caller.core.environments.get(id));
  }

  async list(query: { limit: number; page?: string; include_archived: boolean }): Promise<Page<BetaEnvironment>> {
    const filter = { ...runtimePage(query), includeArchived: query.include_archived, only: "stored" } as const;
    const { items, nextCursor } = await this.caller.core.environments.list(filter);
    return { items: items.map(showEnvironment), nextCursor };
  }

  async update(id: string, { name, description, metadata, config }: EnvironmentUpdate): Promise<BetaEnvironment> {
    requireScope(this.caller.actor, "admin");
    const { environments } = this.caller.core;
    const { definition = {}, version, archivedAt } = await environments.get(id);
    if (archivedAt)
      throw invalid("environment_archived", `The environment ${id} is archived, and can no longer be changed.`);
    // Here an empty value removes a key too.
    const patch = Object.fromEntries(Object.entries(metadata ?? {}).map(([key, value]) => [key, value || null]));
    const environment = await environments.update(id, {
      ...definition,
      ...(config && fieldsOfConfig(changedConfig(configOf(definition), config))),
      displayName: name ?? definition.displayName,
      description: description === undefined ? definition.description : (description ?? undefined),
      metadata: metadata ? patched(definition.metadata, patch) : definition.metadata,
      expectedVersion: version,
    });
    if (environment.version !== version) await this.#announce("updated", id);
    return showEnvironment(environment);
  }

  async archive(id: string): Promise<BetaEnvironment> {
    requireScope(this.caller.actor, "admin");
    const { archivedAt } = await this.caller.core.environments.get(id);
    const environment = await this.caller.core.environments.archive(id);
    if (!archivedAt) await this.#announce("archived", id);
    return showEnvironment(environment);
  }

  async delete(id: string): Promise<BetaEnvironmentDeleteResponse> {
    await this.caller.core.environments.delete(id);
    await this.#announce("deleted", id);
    return { id, environment_id: id, type: "environment_deleted" };
  }

  #announce(what: "created" | "updated" | "archived" | "deleted", id: string): Promise<void> {
    return this.caller.announce({ type: `environment.${what}`, id, environment_id: id });
  }
}
