import { hostname } from "node:os";
import { deserialize, serialize } from "node:v8";
import { z } from "zod";
import { type CheckpointStore, digest } from "./store.js";

const cacheSchema = z.object({
  id: z.string(),
  tree: z.string().optional(),
  /** Git's index file, and when it was written: git rereads the files that are no older. */
  index: z.instanceof(Uint8Array),
  indexTime: z.date(),
  modes: z.map(z.string(), z.number()),
  /** Change times of the files that had only just changed. Git compares whole seconds, and would miss a second change. */
  recent: z.map(z.string(), z.number()),
});
export type LastSnapshot = z.infer<typeof cacheSchema>;

/** What the last snapshot learnt, so that the next reads only what changed. Losing it costs time and nothing else. */
export class SnapshotCache {
  private readonly file: string;
  private readonly ref: string;

  constructor(
    private readonly store: CheckpointStore,
    excluded: readonly string[],
  ) {
    // Inodes and times mean nothing on another machine.
    const key = digest([hostname(), ...excluded].join("\0"));
    this.file = `cache/${key}`;
    this.ref = `refs/cache/${key}`;
  }

  async load(): Promise<LastSnapshot | undefined> {
    const [bytes, ref] = await Promise.all([this.store.read(this.file), this.store.read(this.ref)]);
    if (!bytes) return undefined;
    try {
      const last = cacheSchema.parse(deserialize(bytes));
      // Without its ref, the objects that the index names may have been pruned.
      return ref?.toString().trim() === last.id ? last : undefined;
    } catch {
      return undefined;
    }
  }

  async save(last: LastSnapshot): Promise<void> {
    await this.store.write(this.file, serialize(last));
    await this.store.write(this.ref, `${last.id}\n`);
  }
}
