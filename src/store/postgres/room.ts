import { sql } from "kysely";
import type { Db } from "../schema.js";
import { isOutOfSpace } from "./faults.js";

/** About a megabyte of new pages, where Longrein's tables are by default. */
const TRIAL_WRITE = sql`create temporary table longrein_room on commit drop as select generate_series(1, 30000)`;

/** Postgres does not tell how much room its disk has. So it is tried: at first, and after a write that found none. */
export class ServerRoom {
  #isInDoubt = true;

  noteFault(error: unknown): void {
    this.#isInDoubt ||= isOutOfSpace(error);
  }

  async isFull(db: Db): Promise<boolean> {
    // A user who may not make temporary tables is given the benefit of the doubt.
    if (this.#isInDoubt) this.#isInDoubt = await TRIAL_WRITE.execute(db).then(() => false, isOutOfSpace);
    return this.#isInDoubt;
  }
}
