import type { Db, Dialect } from "./schema.js";
import type { Signals } from "./signals.js";

export interface CommitOptions {
  /**
   * Resolve only when the commit, and so every earlier one, is on the disk and would outlast a power cut. If the disk
   * fails then, the transaction rejects although others may already read its changes.
   */
  durable?: boolean;
}

/** An open, migrated database. Its faults are LongreinErrors with one of the two codes below. */
export interface Store {
  readonly dialect: Dialect;
  readonly db: Db;
  readonly signals: Signals;
  /** Inside `work`, use only `trx`: SQLite has one connection, so `db` would wait for ever. */
  transaction<T>(work: (trx: Db) => Promise<T>, options?: CommitOptions): Promise<T>;
  /** The address from which this machine reaches a database server, if it does so over a network. */
  localAddress?(): string | undefined;
  /** Whether the disk of a database server is known to be full. */
  isServerFull?(): Promise<boolean>;
  close(): Promise<void>;
}

/** The disk is full, or the database is locked or damaged. A run that meets this fails. */
export const STORAGE_FAILED = "storage_failed";
/** The database server is out of reach for now. A run that meets this waits. */
export const STORAGE_UNREACHABLE = "storage_unreachable";
