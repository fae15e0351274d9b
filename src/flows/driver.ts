import { setMaxListeners } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf } from "../protocol/errors.js";
import type { Core } from "../runtime/core.js";
import { rootOf } from "../runtime/tenants/root.js";
import { unfinishedFlowRuns } from "../store/flows.js";
import { STORAGE_UNREACHABLE } from "../store/store.js";
import { isAlive } from "../util/file-lock.js";
import { isInside } from "../util/paths.js";
import { Routine } from "../util/routine.js";
import { driveFlowRun } from "./drive.js";

const SWEEP_MS = 1000;
/** How long a flow run is left alone after a fault that it could not record. */
const REST_MS = 10_000;

/** A command that drives a flow run itself holds a lock here, so that a server, whose settings may differ, leaves it alone. */
export function ownersFolder({ settings }: Core): string {
  return join(settings.home, "flow-owners");
}

/** Drives the flow runs of `owner`; with none, every one under this process's root that no live owner has. */
export function driveFlows(core: Core, onError: (error: unknown) => void, owner?: string): { stop(): Promise<void> } {
  const owners = ownersFolder(core);
  const stopping = new AbortController();
  const { signal } = stopping;
  setMaxListeners(0, signal);
  const driving = new Map<string, Promise<void>>();

  const isMine = (flowRun: { owner: string | null; workspace: string; tenant: string | null }): boolean =>
    owner === undefined
      ? isInside(rootOf(core.settings, flowRun.tenant), flowRun.workspace) &&
        (flowRun.owner === null || !isAlive(owners, flowRun.owner))
      : flowRun.owner === owner;

  async function drive(id: string): Promise<void> {
    try {
      await driveFlowRun(core, id, signal);
    } catch (error) {
      onError(error);
      await sleep(REST_MS, undefined, { signal }).catch(() => {});
    }
    driving.delete(id);
    // It may have been resumed between its end and now.
    sweep.trigger();
  }

  const sweep = new Routine(
    async () => {
      for (const flowRun of await unfinishedFlowRuns(core.store.db)) {
        if (!driving.has(flowRun.id) && isMine(flowRun)) driving.set(flowRun.id, drive(flowRun.id));
      }
    },
    (error) => codeOf(error) !== STORAGE_UNREACHABLE && onError(error),
    SWEEP_MS,
  );
  const unsubscribe = core.store.signals.subscribeLater(({ kind }) => kind === "thread" && sweep.trigger());
  sweep.trigger();

  return {
    async stop(): Promise<void> {
      unsubscribe();
      await sweep.stop();
      stopping.abort();
      await Promise.all(driving.values());
    },
  };
}
