import { isFullTokenName, type Token } from "../protocol/tokens.js";
import type { Store } from "../store/store.js";
import { findToken, liveHashes, type StoredToken } from "../store/tokens.js";
import type { Actor } from "./actor.js";
import { hashSecret } from "./api/tokens.js";
import { Revocations } from "./revocations.js";

export interface Holder {
  actor: Actor;
  hash: string;
}

export function actorOfToken({ name, scopes, agents, workspaces, tenant, expiresAt }: Token): Actor {
  return {
    name,
    scopes,
    tenant: tenant ?? undefined,
    expiresAt: expiresAt ?? undefined,
    agents: agents ?? undefined,
    workspaces: workspaces ?? undefined,
  };
}

/** Turns stored tokens into actors. Every request asks the database; what is still open is told of a revocation. */
export class TokenHolders {
  /** For each token that was used here, by its hash. */
  private readonly revocations: Revocations;

  constructor(
    private readonly store: Store,
    report: (error: unknown) => void,
  ) {
    this.revocations = new Revocations(store, (hashes) => liveHashes(store.db, hashes), report);
  }

  async bySecret(secret: string): Promise<Holder | undefined> {
    const stored = await findToken(this.store.db, { hash: hashSecret(secret) });
    return stored && this.holderOf(stored);
  }

  /** By its full name. */
  async byName(name: string): Promise<Holder | undefined> {
    const stored = isFullTokenName(name) ? await findToken(this.store.db, { name }) : undefined;
    return stored && this.holderOf(stored);
  }

  close(): Promise<void> {
    return this.revocations.close();
  }

  private holderOf({ hash, token }: StoredToken): Holder {
    return { hash, actor: { ...actorOfToken(token), revoked: this.revocations.signalFor(hash) } };
  }
}
