import { createHash, randomBytes, randomUUID } from "node:crypto";
import { LongreinError } from "../../protocol/errors.js";
import { now } from "../../store/schema.js";
import {
  type Browser,
  deleteSession,
  findSession,
  insertSession,
  liveSessions,
  type SessionRow,
} from "../../store/sessions.js";
import { type Actor, ADMIN, fullName } from "../actor.js";
import type { Context } from "../context.js";
import { Revocations } from "../revocations.js";
import type { TokenHolders } from "../token-holders.js";
import { actorOfPerson } from "./actors.js";
import { enrol, type Identity } from "./enrol.js";

export type { Browser };

/** One more ends the holder's oldest. */
const MAX_SESSIONS_PER_HOLDER = 1000;

export interface SignedIn {
  actor: Actor;
  /** Known only to the database. */
  salt: string;
}

/** A session with other groups has other rights, so what was opened under the old ones must end. */
function keyOf(id: string, groups: readonly string[] = []): string {
  return `${id} ${createHash("sha256").update(JSON.stringify(groups)).digest("hex")}`;
}

/** Turns signed-in browsers into actors. Every request asks the database, and none asks the provider. */
export class Sessions {
  readonly #revocations: Revocations;

  constructor(
    private readonly context: Pick<Context, "store" | "settings">,
    private readonly tokens: TokenHolders,
    report: (error: unknown) => void,
  ) {
    const liveOf = async (keys: readonly string[]): Promise<Set<string>> => {
      const ids = keys.map((key) => key.slice(0, key.indexOf(" ")));
      return new Set((await liveSessions(context.store.db, ids)).map(({ id, groups }) => keyOf(id, groups)));
    };
    this.#revocations = new Revocations(context.store, liveOf, report);
  }

  enrol(identity: Identity): Promise<Actor> {
    return enrol(this.context, identity);
  }

  async begin(actor: Actor, browser: Browser, seconds: number): Promise<SignedIn> {
    const { person, expiresAt } = actor;
    const name = fullName(actor);
    const end = new Date(Date.now() + seconds * 1000).toISOString();
    const session: SessionRow = {
      id: randomUUID(),
      salt: randomBytes(32).toString("base64url"),
      name,
      person_id: person?.id ?? null,
      token_key: person || name === ADMIN.name ? null : name.toLowerCase(),
      browser: JSON.stringify(browser),
      created_at: now(),
      expires_at: expiresAt !== undefined && expiresAt < end ? expiresAt : end,
    };
    await insertSession(this.context.store.db, session, MAX_SESSIONS_PER_HOLDER);
    // Checked again, since a token that was made under the same name meanwhile is another's.
    const isSame = session.token_key === null || (await this.tokens.byName(name))?.actor.revoked === actor.revoked;
    if (isSame) return { actor: { ...actor, sessionId: session.id }, salt: session.salt };
    await deleteSession(this.context.store.db, session.id);
    throw new LongreinError("unauthenticated", "token_invalid", "The token was revoked.");
  }

  /** Undefined once it has ended, or its holder has no rights left. */
  async byId(id: string): Promise<SignedIn | undefined> {
    const session = await findSession(this.context.store.db, id);
    const actor = session && (await this.#holderOf(session));
    if (!session || !actor) return undefined;
    const revoked = this.#revocations.signalFor(keyOf(id, actor.person?.groups));
    return { actor: { ...actor, sessionId: id, revoked }, salt: session.salt };
  }

  close(): Promise<void> {
    return this.#revocations.close();
  }

  async #holderOf({ person_id, token_key }: SessionRow): Promise<Actor | undefined> {
    if (person_id !== null) return actorOfPerson(this.context, { id: person_id });
    return token_key === null ? ADMIN : (await this.tokens.byName(token_key))?.actor;
  }
}
