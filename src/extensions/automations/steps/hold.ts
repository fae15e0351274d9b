import { randomUUID } from "node:crypto";
import { sql } from "kysely";
import type { Core } from "../../../runtime/core.js";
import type { Db } from "../../../store/schema.js";
import { type FiringRecord, summaryOf, toFiringRecord } from "../firings.js";
import type { AutomationRecord } from "../records.js";
import { type FiringRow, tables } from "../tables.js";

/** Another process has taken the firing over, or it has been deleted. */
export class HoldLost extends Error {}

/** Nothing is wrong: the step is to be taken again in a moment. */
export class NotYet extends Error {}

/** One process's sole right to take a firing's next step. Each step does no harm if it is taken again. */
export class Hold {
  private constructor(
    private readonly db: Db,
    public firing: FiringRecord,
    /** Nobody has held the firing before. */
    readonly isFirst: boolean,
  ) {}

  /** Undefined if anything has happened to it since it was seen. */
  static async take(db: Db, seen: Pick<FiringRow, "id" | "phase" | "beat">): Promise<Hold | undefined> {
    const row = await tables(db)
      .updateTable("firings")
      .set({ holder: randomUUID(), beat: seen.beat + 1 })
      .where((row) => row.and({ id: seen.id, phase: seen.phase, beat: seen.beat }))
      .returningAll()
      .executeTakeFirst();
    return row && new Hold(db, toFiringRecord(row), seen.beat === 0);
  }

  /** With no changes, it only shows that its holder lives. */
  async save({ detail, ...changes }: Partial<FiringRecord> = {}, db = this.db): Promise<void> {
    const json = detail && JSON.stringify(changes.phase === "done" ? summaryOf(detail) : detail);
    const { numUpdatedRows } = await tables(db)
      .updateTable("firings")
      .set({ ...changes, detail: json, beat: sql`beat + 1` })
      .where((row) => row.and({ id: this.firing.id, holder: this.firing.holder }))
      .executeTakeFirst();
    if (numUpdatedRows === 0n) throw new HoldLost();
    this.firing = { ...this.firing, ...changes, ...(detail && { detail }), holder: this.firing.holder };
  }

  /** Ends the step, and the hold. */
  advance(changes: Partial<FiringRecord>, db = this.db): Promise<void> {
    return this.save({ attempts: 0, ...changes, holder: null }, db);
  }
}

export interface Step {
  core: Core;
  automation: AutomationRecord;
  hold: Hold;
  /** For the server's log. */
  onError(error: unknown): void;
}
