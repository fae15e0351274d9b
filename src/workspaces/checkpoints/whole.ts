import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { codeOf, LongreinError } from "../../protocol/errors.js";
import { tryLock } from "../../util/file-lock.js";
import type { Boundary } from "../../util/paths.js";
import { atEntry } from "../../util/pinned.js";
import { Files, lookInside, type Reading, stampOf } from "./files.js";
import { forEachPausing } from "./pausing.js";
import {
  deletionsIn,
  filesChanged,
  obstacleTo,
  type Putting,
  putFiles,
  removeEmptyParents,
  requireClearWay,
  requireWithin,
  unpack,
} from "./put.js";
import type { Room } from "./room.js";
import type { CheckpointStore } from "./store.js";
import { blobOf, type Edit, NOT_SAVED, reversed } from "./versions.js";

/** Beside the stores: the plan of each change that has begun and not ended. */
export const UNFINISHED = "unfinished";
const LOCK_WAIT_MS = 60_000;
const LOCK_RETRY_MS = 20;

const planSchema = z.object({
  id: z.string(),
  workspace: z.string(),
  edits: z.array(z.object({ path: z.string(), before: z.string().nullable(), after: z.string().nullable() })),
});
type Plan = z.infer<typeof planSchema>;

export interface WholeOrder {
  id: string;
  edits: readonly Edit[];
  /** The bytes of both sides are kept until this is forgotten. */
  label: string;
  /** Called when every file is in place. The change stands if, and only if, this has taken effect. */
  commit(): Promise<void>;
}

/** Whether the `commit` of the change with this id has taken effect. */
export type IsCommitted = (id: string) => Promise<boolean>;

export function readPlan(file: string): Plan | undefined {
  try {
    return planSchema.parse(JSON.parse(readFileSync(file, "utf8")));
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw error;
  }
}

/**
 * Changes a workspace's files whole or not at all. What was there is saved and the plan is written down before the
 * first file changes. So whoever finds a plan whose lock is free, and which was never committed, can take it back.
 */
export class WholeChanges {
  readonly #planFile: string;

  constructor(
    private readonly store: CheckpointStore,
    private readonly workspace: Boundary,
    private readonly room: Room,
    private readonly isCommitted: IsCommitted,
  ) {
    this.#planFile = join(dirname(store.folder), UNFINISHED, `${basename(store.folder, ".git")}.json`);
  }

  make({ id, edits, label, commit }: WholeOrder): Promise<void> {
    const { store, workspace } = this;
    for (const { path } of edits) requireWithin(workspace, path);
    return this.#locked(async () => {
      await this.#settle();
      const readings = await new Files(store, workspace, this.room).readAll(edits.map(({ path }) => path));
      const differing = edits.filter(({ path, before }) => readings.get(path)?.version !== before);
      if (differing.length > 0) throw filesChanged(differing.map(({ path }) => path));
      await this.requirePossible(edits);
      store.pin(label, edits);
      await store.withScratch(async (scratch) => {
        const putting = this.#putting(id, await unpack(store, edits, scratch), readings);
        mkdirSync(dirname(this.#planFile), { recursive: true });
        await store.writeTo(this.#planFile, JSON.stringify({ id, workspace: workspace.folder, edits }));
        try {
          await putFiles(edits, putting);
          await commit();
          rmSync(this.#planFile);
        } catch (error) {
          if (!(await this.#settle())) throw error;
        }
      });
    });
  }

  /** Throws what `make` would, if bytes are missing, a file cannot be saved first, or something is in the way. */
  async requirePossible(edits: readonly Edit[]): Promise<void> {
    await this.store.requireBlobs([...new Set(edits.flatMap(({ after }) => blobOf(after) ?? []))]);
    const toDelete = deletionsIn(edits);
    await forEachPausing(edits, ({ path, before, after }) => {
      if (after !== null) requireClearWay(this.workspace.folder, path, toDelete);
      if (before !== NOT_SAVED) return;
      const message = `${path} cannot be read, so it would be lost. Nothing was changed. Move it, and try again.`;
      throw new LongreinError("conflict", "restore_blocked", message, { details: { paths: [path] } });
    });
  }

  /** Takes back a change whose process died. With `patiently`, it also waits for one that is under way. */
  async recover({ patiently }: { patiently: boolean }): Promise<void> {
    if (!existsSync(this.#planFile)) return;
    if (patiently) return void (await this.#locked(() => this.#settle()));
    const unlock = this.#tryLock();
    if (unlock) await this.#settle().finally(unlock);
  }

  /** Ends the unfinished change, if there is one, and says whether it stands. */
  async #settle(): Promise<boolean> {
    const plan = readPlan(this.#planFile);
    if (!plan) return false;
    const stands = await this.isCommitted(plan.id);
    if (!stands) await this.#takeBack(plan);
    rmSync(this.#planFile, { force: true });
    return stands;
  }

  /** A file that someone has changed since is theirs, and stays. */
  async #takeBack({ id, edits }: Plan): Promise<void> {
    const { store, workspace } = this;
    const root = workspace.folder;
    for (const draft of new Set(edits.map(({ path }) => join(dirname(path), draftNameOf(id)))))
      if (lookInside(root, draft)) atEntry(join(root, draft), rmSync);
    const readings = await new Files(store, workspace).readAll(edits.map(({ path }) => path));
    const made = edits.filter(({ path, after }) => readings.get(path)?.version === after).map(reversed);
    const toDelete = deletionsIn(made);
    const back = made.filter(({ path, after }) => after === null || obstacleTo(root, path, toDelete) === undefined);
    await store.withScratch(async (scratch) =>
      putFiles(back, this.#putting(id, await unpack(store, back, scratch), readings)),
    );
    for (const { path, before } of edits) if (before === null) removeEmptyParents(root, path);
  }

  #putting(id: string, unpacked: string, readings: ReadonlyMap<string, Reading>): Putting {
    const stamps = new Map(Array.from(readings, ([path, { stats }]) => [path, stampOf(stats)]));
    return { root: this.workspace.folder, unpacked, draftName: draftNameOf(id), stamps };
  }

  #tryLock(): (() => void) | undefined {
    return tryLock(join(this.store.folder, "changing"));
  }

  async #locked<T>(work: () => Promise<T>): Promise<T> {
    for (const dueAt = Date.now() + LOCK_WAIT_MS; Date.now() < dueAt; await sleep(LOCK_RETRY_MS)) {
      const unlock = this.#tryLock();
      if (unlock) return work().finally(unlock);
    }
    const message = "Longrein is still changing files in this workspace for another request. Try again in a moment.";
    throw new LongreinError("conflict", "workspace_busy", message);
  }
}

function draftNameOf(id: string): string {
  return `.longrein-${id}`;
}
