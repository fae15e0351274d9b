import { codeOf } from "../../protocol/errors.js";
import { grantPlaces, tenantsHeldBack } from "../../store/places.js";
import { STORAGE_UNREACHABLE } from "../../store/store.js";
import { ensureTenant, limitsOfTenant } from "../../store/tenants.js";
import { Routine } from "../../util/routine.js";
import type { Context } from "../context.js";

const RECHECK_MS = 1000;

/**
 * Lets tenants' runs through to the dispatcher, as many at once as each may have. The rest wait outside the line for
 * engines, so that a tenant with a thousand runs has no more of that line than one with a few.
 */
export class Admission {
  readonly #routine: Routine;
  readonly #unsubscribe: () => void;

  constructor(private readonly context: Context) {
    const report = (error: unknown): void =>
      codeOf(error) === STORAGE_UNREACHABLE ? undefined : context.onError(error, {});
    this.#routine = new Routine(() => this.#admit(), report, RECHECK_MS);
    this.#unsubscribe = context.store.signals.subscribeLater((signal) => {
      if (signal.kind === "control" || (signal.kind === "run" && signal.status !== "running")) this.look();
    });
    this.look();
  }

  look(): void {
    this.#routine.trigger();
  }

  stop(): Promise<void> {
    this.#unsubscribe();
    return this.#routine.stop();
  }

  async #admit(): Promise<void> {
    const { store, settings, dispatcher } = this.context;
    for (const tenant of await tenantsHeldBack(store.db)) {
      const threadIds = await store.transaction(async (trx) => {
        const row = await ensureTenant(trx, tenant);
        return row.deleting ? [] : grantPlaces(trx, tenant, limitsOfTenant(row, settings.tenants).runsAtOnce);
      });
      for (const threadId of threadIds) dispatcher.wake(threadId);
    }
  }
}
