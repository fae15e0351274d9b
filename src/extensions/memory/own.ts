import type { MemoriesApi } from "../../protocol/memories.js";
import type { Actor } from "../../runtime/actor.js";
import { isAnothersUser, requireOwnUser } from "../../runtime/people/owners.js";
import type { Db } from "../../store/schema.js";
import { noSuchMemory } from "./api.js";

/** What an agent remembers of a signed-in person comes from their threads, so it is hidden from other people too. */
export function withoutOthersMemories(api: MemoriesApi, db: Db, actor: Actor): MemoriesApi {
  if (!actor.person) return api;
  const ofUser =
    <Request extends { userId?: string } | undefined, Answer>(call: (request: Request) => Promise<Answer>) =>
    async (request: Request): Promise<Answer> => {
      await requireOwnUser(db, actor, request?.userId);
      return call(request);
    };
  const ofMemory =
    <Rest extends unknown[], Answer>(call: (memoryId: string, ...rest: Rest) => Promise<Answer>) =>
    async (memoryId: string, ...rest: Rest): Promise<Answer> => {
      if (await isAnothersUser(db, actor, (await api.get(memoryId)).userId)) throw noSuchMemory(memoryId);
      return call(memoryId, ...rest);
    };
  return {
    list: (query = {}) => ofUser(api.list)(query),
    owners: api.owners,
    create: ofUser(api.create),
    forget: ofUser(api.forget),
    profile: ofUser(api.profile),
    updateProfile: ofUser(api.updateProfile),
    get: ofMemory(api.get),
    update: ofMemory(api.update),
    delete: ofMemory(api.delete),
  };
}
