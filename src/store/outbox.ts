import { type Expression, type SqlBool, sql } from "kysely";
import type { Db } from "./schema.js";

export interface Pending {
  attempts: number;
}

/** A table of messages that wait to be sent, with the columns `attempts` and `due_at`. */
export class OutboxTable<Message extends Pending> {
  /** The columns of `key` tell its rows apart. */
  constructor(
    private readonly name: string,
    private readonly key: readonly (keyof Message & string)[],
  ) {}

  /** Sets the next try. False if another process has counted an attempt since `message` was read. */
  async reschedule(db: Db, message: Message, attempts: number, delayMs: number): Promise<boolean> {
    const dueAt = new Date(Date.now() + delayMs).toISOString();
    const { numAffectedRows } = await sql`update ${sql.table(this.name)} set attempts = ${attempts}, due_at = ${dueAt}
      where ${this.#rowOf(message)} and attempts = ${message.attempts}`.execute(db);
    return Boolean(numAffectedRows);
  }

  /** False if another process had taken it. */
  async take(db: Db, message: Message): Promise<boolean> {
    const deletion = sql`delete from ${sql.table(this.name)} where ${this.#rowOf(message)}`;
    return Boolean((await deletion.execute(db)).numAffectedRows);
  }

  #rowOf(message: Message): Expression<SqlBool> {
    const conditions = this.key.map((column) => sql`${sql.ref(column)} = ${message[column]}`);
    return sql`${sql.join(conditions, sql` and `)}`;
  }
}
