import { join } from "node:path";
import { Boundary, isFolder, namesIn, realPathSoFar } from "../../util/paths.js";
import { removeFolder } from "../../util/remove-folder.js";
import type { Changes } from "../changes/changes.js";
import type { Comparison } from "../diffs/comparison.js";
import { comparisonOf } from "./diff.js";
import { Files } from "./files.js";
import { requireWithin } from "./put.js";
import { Room } from "./room.js";
import { requireFolder, SavedFolder } from "./saved-folder.js";
import { CHECKPOINT_LIMITS, type CheckpointLimits } from "./snapshot.js";
import { CheckpointStore, digest } from "./store.js";
import { type Edit, editsBetween, NOT_SAVED, type Version } from "./versions.js";
import { type IsCommitted, readPlan, UNFINISHED, WholeChanges, type WholeOrder } from "./whole.js";

export interface CheckpointsOptions {
  /** Folders never to save or restore, such as Longrein's home. The store's own folder is always one. */
  exclude?: readonly string[];
  limits?: Partial<CheckpointLimits>;
  /** Asked of a change that was cut short. By default none has been. */
  isCommitted?: IsCommitted;
}

/** Saved states of workspaces, in a git store for each that never touches the workspace's own repository. */
export class Checkpoints {
  private readonly folder: string;
  private readonly exclude: readonly string[];
  private readonly limits: CheckpointLimits;
  private readonly room: Room;
  private readonly isCommitted: IsCommitted;

  constructor(storeFolder: string, options: CheckpointsOptions = {}) {
    this.folder = realPathSoFar(storeFolder);
    this.exclude = [this.folder, ...(options.exclude ?? [])];
    this.limits = { ...CHECKPOINT_LIMITS, ...options.limits };
    this.room = new Room(this.limits);
    this.isCommitted = options.isCommitted ?? (async (): Promise<boolean> => false);
  }

  open(workspace: string): SavedFolder {
    return new SavedFolder(this.storeOf(workspace), this.boundaryOf(workspace), this.limits, this.room);
  }

  /** Saves the workspace until `label` is forgotten or used again. The same files give the same id. */
  async snapshot(workspace: string, label: string): Promise<string> {
    return this.open(workspace).snapshot(label);
  }

  /** A file that merely stopped being ignored is not new, and undoing its "addition" would destroy it. */
  async editsBetween(workspace: string, from: string, to: string): Promise<Edit[]> {
    return (await editsBetween(this.storeOf(workspace), from, to)).filter(({ before }) => before !== NOT_SAVED);
  }

  compare(workspace: string, changes: Changes): Promise<Comparison> {
    return comparisonOf(this.storeOf(workspace), changes);
  }

  /**
   * The versions that these files have now, ignored or large ones too. Their bytes are saved in the workspace's store,
   * for an hour unless a change keeps them. With `from`, the files are read from that folder instead.
   */
  async read(workspace: string, paths: Iterable<string>, from = workspace): Promise<Map<string, Version>> {
    const [store, folder] = [this.storeOf(workspace), this.boundaryOf(from)];
    const wanted = [...paths];
    for (const path of wanted) requireWithin(folder, path);
    await store.create();
    const readings = await new Files(store, folder, this.room).readAll(wanted);
    return new Map(Array.from(readings, ([path, { version }]) => [path, version]));
  }

  /** Makes every edit or none, through a kill too. It is refused with `files_changed` unless each `before` still holds. */
  async change(workspace: string, order: WholeOrder): Promise<void> {
    await this.storeOf(workspace).create();
    await this.changesTo(workspace).make(order);
  }

  /** Throws `restore_blocked` or `checkpoint_missing` if `change` would. */
  requirePossible(workspace: string, edits: readonly Edit[]): Promise<void> {
    return this.changesTo(workspace).requirePossible(edits);
  }

  /** Resolves when no change to this workspace is half made. */
  async untilWhole(workspace: string): Promise<void> {
    if (isFolder(workspace)) await this.changesTo(workspace).recover({ patiently: true });
  }

  /** Takes back every change whose process was killed. One in a folder that is not there waits for it. */
  async recover(): Promise<void> {
    const folder = join(this.folder, UNFINISHED);
    const recoveries = namesIn(folder).map(async (name) => {
      const workspace = readPlan(join(folder, name))?.workspace;
      if (workspace !== undefined && isFolder(workspace)) await this.changesTo(workspace).recover({ patiently: false });
    });
    for (const result of await Promise.allSettled(recoveries)) if (result.status === "rejected") throw result.reason;
  }

  /** Lets go of the snapshots with these labels. It works after the workspace is gone, too. */
  forget(workspace: string, labels: readonly string[]): Promise<void> {
    return this.storeOf(workspace).forget(labels);
  }

  /** Removes at once all that was ever saved of a workspace. */
  discard(workspace: string): Promise<void> {
    return removeFolder(this.storeOf(workspace).folder);
  }

  private changesTo(workspace: string): WholeChanges {
    return new WholeChanges(this.storeOf(workspace), this.boundaryOf(workspace), this.room, this.isCommitted);
  }

  private storeOf(workspace: string): CheckpointStore {
    return new CheckpointStore(join(this.folder, `${digest(realPathSoFar(workspace))}.git`));
  }

  private boundaryOf(workspace: string): Boundary {
    requireFolder(workspace);
    return new Boundary(workspace, this.exclude);
  }
}
