import { LongreinError } from "../../protocol/errors.js";
import {
  type MemoriesApi,
  type Memory,
  type MemoryFilter,
  type MemoryOwner,
  memoryOwnerSchema,
  memoryPatchSchema,
  memoryQuerySchema,
  memoryRequestSchema,
  ownerQuerySchema,
  type Profile,
  profileChangeSchema,
} from "../../protocol/memories.js";
import type { Scope } from "../../protocol/overview.js";
import { MAX_PAGE_SIZE, type Page } from "../../protocol/paging.js";
import { parseRequest } from "../../protocol/parse.js";
import {
  type Actor,
  mayUseAgent,
  requireAgent,
  requireOperator,
  requireScope,
  requireScopeAt,
  subjectOf,
} from "../../runtime/actor.js";
import type { Core } from "../../runtime/core.js";
import { deleteMemory, findMemory, listMemories, toMemory } from "./store/memories.js";
import { readProfile, writeProfileEntry } from "./store/profiles.js";
import { forgetOwner, listOwners } from "./store/tables.js";

declare module "../../runtime/core.js" {
  interface ExtensionApis {
    memories: MemoriesApi;
  }
}

export function noSuchMemory(memoryId: string): LongreinError {
  return new LongreinError("not_found", "memory_not_found", `There is no memory ${String(memoryId).slice(0, 100)}.`);
}

export function memoriesApi({ store }: Pick<Core, "store">, actor: Actor): MemoriesApi {
  const allow = (scope: Scope, agent?: string): void => {
    requireScope(actor, scope);
    if (agent !== undefined) requireAgent(actor, agent);
    if (!actor.workspaces) return agent === undefined ? undefined : requireScopeAt(actor, scope, { agent });
    const message = `${subjectOf(actor)} is limited to some workspaces, and memories come from them all.`;
    throw new LongreinError("forbidden", "token_limited", message);
  };
  const inTenant = <Query extends MemoryFilter>(query: Query): Query => {
    if (query.tenant !== undefined && query.tenant !== actor.tenant) requireOperator(actor);
    return actor.tenant ? { ...query, tenant: actor.tenant } : query;
  };
  const memoryFor = async (scope: Scope, memoryId: string): Promise<Memory> => {
    allow(scope);
    const row = await findMemory(store.db, memoryId);
    if (!row || row.tenant !== (actor.tenant ?? row.tenant) || !mayUseAgent(actor, row.agent))
      throw noSuchMemory(memoryId);
    allow(scope, row.agent);
    return toMemory(row);
  };
  const profileOf = async (owner: MemoryOwner): Promise<Profile> => ({
    ...owner,
    entries: await readProfile(store.db, owner),
  });

  return {
    async list(input = {}) {
      const query = inTenant(parseRequest(memoryQuerySchema, input));
      const { agent, userId, tenant, search, limit, type } = query;
      allow("read", agent);
      if (!search) return listMemories(store.db, query, actor);
      if (agent === undefined || userId === undefined) {
        const message = "A search covers one agent and one user. Give both agent and userId, which may be empty.";
        throw new LongreinError("invalid", "invalid_request", message);
      }
      const { searchMemories } = await import("./search.js");
      return {
        items: await searchMemories(store, { agent, userId, tenant }, { query: search, limit, type }),
        nextCursor: null,
      };
    },
    async owners(input = {}) {
      const query = inTenant(parseRequest(ownerQuerySchema, input));
      allow("read", query.agent);
      return listOwners(store.db, query, actor);
    },
    async create(input) {
      const { content, type, ...owner } = inTenant(parseRequest(memoryRequestSchema, input));
      allow("run", owner.agent);
      const { storeMemory } = await import("./write.js");
      return (await storeMemory(store.db, owner, content, type)).memory;
    },
    get: (memoryId) => memoryFor("read", memoryId),
    async update(memoryId, input) {
      const memory = await memoryFor("run", memoryId);
      const patch = parseRequest(memoryPatchSchema, input);
      const { editMemory } = await import("./write.js");
      const edited = await store.transaction((trx) => editMemory(trx, memory, patch));
      if (!edited) throw noSuchMemory(memoryId);
      return edited;
    },
    async delete(memoryId) {
      await memoryFor("run", memoryId);
      await deleteMemory(store.db, memoryId);
    },
    async forget(input) {
      const owner = inTenant(parseRequest(memoryOwnerSchema, input));
      allow("run", owner.agent);
      await store.transaction((trx) => forgetOwner(trx, owner));
    },
    async profile(input) {
      const owner = inTenant(parseRequest(memoryOwnerSchema, input));
      allow("read", owner.agent);
      return profileOf(owner);
    },
    async updateProfile(input) {
      const { key, value, ...owner } = inTenant(parseRequest(profileChangeSchema, input));
      allow("run", owner.agent);
      await store.transaction((trx) => writeProfileEntry(trx, owner, key, value));
      return profileOf(owner);
    },
  };
}

async function* pagesOf<T>(read: (cursor: string | undefined) => Promise<Page<T>>): AsyncGenerator<T[]> {
  let cursor: string | undefined;
  do {
    const { items, nextCursor } = await read(cursor);
    yield items;
    cursor = nextCursor ?? undefined;
  } while (cursor);
}

/** JSON Lines: for each agent and user, the profile and then the memories. */
export async function* exportMemories(api: MemoriesApi, filter: MemoryFilter): AsyncGenerator<string> {
  const limit = MAX_PAGE_SIZE;
  const line = (kind: "profile" | "memory", item: object): string => `${JSON.stringify({ kind, ...item })}\n`;
  for await (const owners of pagesOf((cursor) => api.owners({ ...filter, limit, cursor }))) {
    for (const owner of owners) {
      yield line("profile", await api.profile(owner));
      for await (const memories of pagesOf((cursor) => api.list({ ...owner, limit, cursor }))) {
        yield memories.map((memory) => line("memory", memory)).join("");
      }
    }
  }
}
