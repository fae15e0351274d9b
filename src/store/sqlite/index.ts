import { chmodSync, existsSync, realpathSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DatabaseSync, type DatabaseSyncInstance } from "@photostructure/sqlite";
import { Kysely, SqliteAdapter, SqliteIntrospector, SqliteQueryCompiler } from "kysely";
import { codeOf, LongreinError, messageOf } from "../../protocol/errors.js";
import { migrate, refuseNewer, SCHEMA_VERSION } from "../migrations/index.js";
import type { Db, Tables } from "../schema.js";
import { Signals } from "../signals.js";
import { STORAGE_FAILED, type Store } from "../store.js";
import { SqliteDriver } from "./driver.js";
import { Reserve } from "./reserve.js";
import { CHECKPOINT_PRAGMAS, startUpkeep } from "./upkeep.js";

export const DATABASE_FILE = "longrein.db";
const BUSY_TIMEOUT_MS = 5000;

const LOCKED = /locked|busy/i;
const FULL = /disk is full|disk I\/O error|^(ENOSPC|EDQUOT)/i;
const UNUSABLE = /readonly|malformed|not a database|unable to open/i;

export async function openSqlite(home: string): Promise<Store> {
  const file = join(home, DATABASE_FILE);
  const reserve = new Reserve(home);
  const explain = (error: unknown): unknown => {
    const message = messageOf(error);
    if (FULL.test(message)) reserve.giveUp();
    const fix = adviceFor(message);
    if (!fix) return error;
    return new LongreinError("unavailable", STORAGE_FAILED, `Cannot use ${file}: ${message}. ${fix}`, { cause: error });
  };
  const { database, version } = await connect(file).catch((error: unknown) => Promise.reject(explain(error)));
  const db = new Kysely<Tables>({
    dialect: {
      createAdapter: () => new SqliteAdapter(),
      createDriver: () => new SqliteDriver(database, realpathSync(file), explain),
      createIntrospector: (kysely) => new SqliteIntrospector(kysely),
      createQueryCompiler: () => new SqliteQueryCompiler(),
    },
  });
  if (version < SCHEMA_VERSION) await db.transaction().execute((trx) => migrate(trx, "sqlite"));
  const stopKeepingReserve = await reserve.keep();

  const log = `${realpathSync(file)}-wal`;
  const transactDurably = async <T>(work: (trx: Db) => Promise<T>): Promise<T> => {
    const result = await db.transaction().execute(work);
    await syncLog(log).catch((error: unknown) => {
      // The last connection to close folds the log into the database, syncs that, and deletes the log.
      if (database.isOpen || codeOf(error) !== "ENOENT") throw explain(error);
    });
    return result;
  };

  const signals = new Signals();
  const stopUpkeep = startUpkeep(database, () => signals.deliver({ kind: "unknown" }));
  return {
    dialect: "sqlite",
    db,
    signals,
    transaction: (work, { durable } = {}) => (durable ? transactDurably(work) : db.transaction().execute(work)),
    close: async (): Promise<void> => {
      stopUpkeep();
      await stopKeepingReserve();
      await db.destroy();
      // Kysely closes only a driver that it has used.
      if (database.isOpen) database.close();
    },
  };
}

/** Locked by the one server that uses the home. */
export function serverLockFile(home: string): string {
  return join(home, "server.lock");
}

/** A connection of its own to a database that must already exist, for a copy or a backup. */
export function openReadOnly(home: string): DatabaseSyncInstance {
  const file = join(home, DATABASE_FILE);
  if (existsSync(file)) return new DatabaseSync(file, { readOnly: true, timeout: BUSY_TIMEOUT_MS });
  throw new LongreinError("not_found", "database_not_found", `There is no database at ${file}. Check LONGREIN_HOME.`);
}

/**
 * What `synchronous = full` does after a commit, but off the event loop and without the write lock, so that no other
 * run's stream waits for the disk. SQLite keeps no lock on this file, so closing it here releases none.
 */
async function syncLog(log: string): Promise<void> {
  const handle = await open(log, "r+");
  await handle.datasync().finally(() => handle.close());
}

function adviceFor(message: string): string | undefined {
  if (LOCKED.test(message)) return "Another program holds it. Close that program and try again.";
  if (FULL.test(message)) return "Free some disk space and try again. What was stored is safe.";
  if (message.startsWith("EIO")) return "The disk reported a fault. Check it, and the system's log.";
  return UNUSABLE.test(message) ? "Check the file and its permissions, or restore a backup." : undefined;
}

async function connect(file: string): Promise<{ database: DatabaseSyncInstance; version: number }> {
  const database = new DatabaseSync(file, { timeout: BUSY_TIMEOUT_MS });
  try {
    const version = versionOf(database);
    refuseNewer(version);
    chmodSync(file, 0o600);
    await switchToWriteAheadLog(database);
    database.exec(`pragma synchronous = normal; pragma foreign_keys = on; ${CHECKPOINT_PRAGMAS}`);
    return { database, version };
  } catch (error) {
    database.close();
    throw error;
  }
}

function versionOf(database: DatabaseSyncInstance): number {
  if (!database.prepare("select 1 from sqlite_master where name = 'migrations'").get()) return 0;
  return Number(database.prepare("select max(version) as version from migrations").get().version);
}

/** The switch ignores the busy timeout, and several processes may make it at once in a new home. */
async function switchToWriteAheadLog(database: DatabaseSyncInstance): Promise<void> {
  for (const deadline = Date.now() + BUSY_TIMEOUT_MS; ; await sleep(20)) {
    try {
      return database.exec("pragma journal_mode = wal");
    } catch (error) {
      if (!LOCKED.test(messageOf(error)) || Date.now() > deadline) throw error;
    }
  }
}
