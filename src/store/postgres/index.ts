import { Kysely, PostgresAdapter, PostgresIntrospector, PostgresQueryCompiler, sql } from "kysely";
import { migrate } from "../migrations/index.js";
import type { Db, Tables } from "../schema.js";
import { type Signal, Signals } from "../signals.js";
import type { CommitOptions, Store } from "../store.js";
import { numberTypes, openPool, type PoolOptions, PostgresDriver } from "./driver.js";
import { explainAtStart, isDeadlock, unusable } from "./faults.js";
import { Notifier } from "./notifier.js";
import { reach } from "./reach.js";
import { ServerRoom } from "./room.js";
import type { Route } from "./tls.js";

const MAX_CONNECTIONS = 10;
/** A process can die between a commit and its notification, so everyone looks again this often. */
const CATCH_UP_MS = 2000;
const MAX_DEADLOCK_TRIES = 3;
const MIGRATION_LOCK = 0x6c6f6e67;
/** For this transaction only. Every other value of the setting waits for the disk already, and some for a standby too. */
const WAIT_FOR_DISK = sql`select set_config('synchronous_commit', 'on', true)
  where current_setting('synchronous_commit') = 'off'`;

export interface PostgresStore extends Store {
  readonly notifier: Notifier;
  readonly route: Route;
}

function connect(route: Route, options: PoolOptions, onFault?: (fault: unknown) => void): Db {
  return new Kysely<Tables>({
    dialect: {
      createAdapter: () => new PostgresAdapter(),
      createDriver: () => new PostgresDriver(openPool(route, { ...options, types: numberTypes() }), onFault),
      createIntrospector: (kysely) => new PostgresIntrospector(kysely),
      createQueryCompiler: () => new PostgresQueryCompiler(),
    },
  });
}

async function refuseNarrowEncoding(db: Db): Promise<void> {
  const { rows } = await sql<{ server_encoding: string }>`show server_encoding`.execute(db);
  const encoding = rows[0]?.server_encoding;
  // SQL_ASCII keeps whatever bytes it is given.
  if (encoding === "UTF8" || encoding === "SQL_ASCII") return;
  const message = `The database's encoding is ${encoding}, which cannot hold all text. Create it with ENCODING 'UTF8'.`;
  throw unusable(message);
}

/** Migrates the database and then does `work`, in one transaction that no starting process can come between. */
export async function whileMigrating<T>(url: string, work: (trx: Db) => Promise<T>): Promise<T> {
  return migrateAnd(await reach(url), work);
}

async function migrateAnd<T>(route: Route, work: (trx: Db) => Promise<T>): Promise<T> {
  const db = connect(route, { patient: true, max: 1 });
  try {
    return await db.transaction().execute(async (trx) => {
      await refuseNarrowEncoding(trx);
      await sql`select pg_advisory_xact_lock(${MIGRATION_LOCK})`.execute(trx);
      await migrate(trx, "postgres");
      return work(trx);
    });
  } catch (error) {
    throw explainAtStart(route.connectionString, error);
  } finally {
    await db.destroy();
  }
}

/** Postgres settles a deadlock by rolling one side back. Tried again, that side finds its way clear. */
async function transact<T>(db: Db, work: (trx: Db) => Promise<T>, { durable }: CommitOptions = {}): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await db.transaction().execute(async (trx) => {
        if (durable) await WAIT_FOR_DISK.execute(trx);
        return work(trx);
      });
    } catch (error) {
      if (!isDeadlock(error) || tries === MAX_DEADLOCK_TRIES) throw error;
    }
  }
}

export async function openPostgres(url: string): Promise<PostgresStore> {
  const route = await reach(url);
  await migrateAnd(route, async () => {});
  const notifier = new Notifier(route, () => signals.deliver({ kind: "unknown" }));
  const send = notifier.topic<Signal>("signal", (signal) => signals.deliver(signal));
  const signals: Signals = new Signals((signal) => send(signal, signal.kind === "events" ? signal.runId : undefined));
  await notifier.connect().catch((error: unknown) => Promise.reject(explainAtStart(url, error)));

  const room = new ServerRoom();
  const db = connect(route, { max: MAX_CONNECTIONS }, (fault) => room.noteFault(fault));
  const catchUp = setInterval(() => signals.deliver({ kind: "unknown", periodic: true }), CATCH_UP_MS).unref();
  return {
    dialect: "postgres",
    db,
    signals,
    notifier,
    route,
    transaction: (work, options) => transact(db, work, options),
    localAddress: () => notifier.localAddress,
    isServerFull: () => room.isFull(db),
    close: async (): Promise<void> => {
      clearInterval(catchUp);
      await notifier.close();
      await db.destroy();
    },
  };
}
