import { LongreinError } from "../../protocol/errors.js";
import { pageQuerySchema } from "../../protocol/paging.js";
import { parseRequest } from "../../protocol/parse.js";
import {
  type PeopleApi,
  type Person,
  type Session,
  type SessionsApi,
  sessionQuerySchema,
} from "../../protocol/people.js";
import { stopRunsSchema } from "../../protocol/tokens.js";
import { findPerson, forgetPerson, listPeople, type StoredPerson } from "../../store/people.js";
import { fromJson } from "../../store/schema.js";
import { type Browser, deleteSession, findSession, listSessions, type SessionRow } from "../../store/sessions.js";
import { type Actor, fullName, isUnlimitedAdmin, requireScope, requireUnlimited } from "../actor.js";
import type { Context } from "../context.js";
import { toActor } from "../people/actors.js";
import { stopWorkOf } from "./work-of.js";

export function sessionsApi({ store }: Context, actor: Actor): SessionsApi {
  const only = isUnlimitedAdmin(actor) ? undefined : { name: fullName(actor), personId: actor.person?.id ?? null };
  const toSession = (row: SessionRow): Session => ({
    sessionId: row.id,
    name: row.name,
    personId: row.person_id,
    ...fromJson<Browser>(row.browser),
    createdAt: row.created_at,
    expiresAt: row.expires_at,
    current: row.id === actor.sessionId,
  });
  return {
    async list(query = {}) {
      requireScope(actor, "read");
      const { items, nextCursor } = await listSessions(store.db, parseRequest(sessionQuerySchema, query), only);
      return { items: items.map(toSession), nextCursor };
    },
    async end(sessionId) {
      requireScope(actor, "read");
      const session = await findSession(store.db, sessionId);
      if (!session || (only && (session.name !== only.name || session.person_id !== only.personId))) {
        const message = 'There is no such session. "longrein session list" shows those that have not ended.';
        throw new LongreinError("not_found", "session_not_found", message);
      }
      await deleteSession(store.db, sessionId);
      store.signals.publish({ kind: "unknown" });
    },
  };
}

export function peopleApi(context: Context, actor: Actor): PeopleApi {
  const { store, settings } = context;
  const requireAdmin = (): void => {
    requireScope(actor, "admin");
    requireUnlimited(actor);
  };
  const describe = (stored: StoredPerson): Person => {
    const { id, ...rest } = stored;
    return { personId: id, ...rest, scopes: [...(toActor(settings, stored)?.scopes ?? [])] };
  };
  return {
    async list(query = {}) {
      requireAdmin();
      const { items, nextCursor } = await listPeople(store.db, parseRequest(pageQuerySchema, query));
      return { items: items.map(describe), nextCursor };
    },
    async remove(personId, options = {}) {
      requireAdmin();
      const { stopRuns } = parseRequest(stopRunsSchema, options);
      const person = await findPerson(store.db, { id: personId });
      if (!person) {
        const message = 'There is no such person. "longrein people list" shows who has signed in.';
        throw new LongreinError("not_found", "person_not_found", message);
      }
      await store.transaction((trx) => forgetPerson(trx, person));
      store.signals.publish({ kind: "unknown" });
      if (stopRuns) await stopWorkOf(context, { name: person.name, personId });
    },
  };
}
