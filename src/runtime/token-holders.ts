import { setMaxListeners } from "node:events";
import { codeOf } from "../protocol/errors.js";
import { isFullTokenName } from "../protocol/tokens.js";
import { STORAGE_UNREACHABLE, type Store } from "../store/store.js";
import { findToken, liveHashes, type StoredToken } from "../store/tokens.js";
import { Routine } from "../util/routine.js";
import type { Actor } from "./actor.js";
import { hashSecret } from "./api/tokens.js";

/** A revocation is signalled at once. This bounds the delay when the signal is lost, and after an expiry. */
const RECHECK_MS = 2000;

export interface Holder {
  actor: Actor;
  hash: string;
}

/** Turns stored tokens into actors. Every request asks the database; what is still open is told of a revocation. */
export class TokenHolders {
  /** For each token that was used here, by its hash. */
  private readonly revocations = new Map<string, AbortController>();
  private readonly recheck: Routine;
  private readonly unsubscribe: () => void;

  constructor(
    private readonly store: Store,
    report: (error: unknown) => void,
  ) {
    const onError = (error: unknown): void => (codeOf(error) === STORAGE_UNREACHABLE ? undefined : report(error));
    this.recheck = new Routine(() => this.abortRevoked(), onError, RECHECK_MS);
    this.unsubscribe = store.signals.subscribe(({ kind }) => kind === "unknown" && this.recheck.trigger());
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
    this.unsubscribe();
    return this.recheck.stop();
  }

  private holderOf({ hash, token: { name, scopes, agents, workspaces, tenant, expiresAt } }: StoredToken): Holder {
    const revocation = this.revocations.get(hash) ?? new AbortController();
    this.revocations.set(hash, revocation);
    setMaxListeners(0, revocation.signal);
    const limits = {
      tenant: tenant ?? undefined,
      expiresAt: expiresAt ?? undefined,
      agents: agents ?? undefined,
      workspaces: workspaces ?? undefined,
    };
    return { hash, actor: { name, scopes, ...limits, revoked: revocation.signal } };
  }

  private async abortRevoked(): Promise<void> {
    const used = [...this.revocations.keys()];
    if (used.length === 0) return;
    const live = await liveHashes(this.store.db, used);
    for (const hash of used.filter((each) => !live.has(each))) {
      this.revocations.get(hash)?.abort();
      this.revocations.delete(hash);
    }
  }
}
