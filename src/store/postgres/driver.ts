import { CompiledQuery, type DatabaseConnection, type Driver, type QueryResult } from "kysely";
import pg from "pg";
import { codeOf } from "../../protocol/errors.js";
import { STORAGE_UNREACHABLE } from "../store.js";
import { explain, unreachable } from "./faults.js";
import type { Route } from "./tls.js";

const CONNECT_TIMEOUT_MS = 5000;
const STATEMENT_TIMEOUT_MS = 15_000;
/** The server ends a transaction that is silent for this long, so a paused process keeps no lock. */
const IDLE_TRANSACTION_MS = 5000;

/** `patient` lifts the limits on time, for a migration or a copy. */
export function connectionOptions(route: Route, patient = false): pg.ClientConfig {
  return {
    ...route,
    fallback_application_name: "longrein",
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    keepAlive: true,
    // For a server that has gone silent, and so cannot enforce its own limit.
    query_timeout: patient ? undefined : STATEMENT_TIMEOUT_MS + 1000,
  };
}

/** The server's limits are set once connected, since PgBouncer refuses them as start-up parameters. The URL's own hold. */
function limitsFor({ connectionString }: Route, patient: boolean): string {
  const limits = patient
    ? { idle_in_transaction_session_timeout: 12 * IDLE_TRANSACTION_MS }
    : { idle_in_transaction_session_timeout: IDLE_TRANSACTION_MS, statement_timeout: STATEMENT_TIMEOUT_MS };
  const inUrl = new URLSearchParams(connectionString.split("?")[1]);
  return Object.entries(limits)
    .flatMap(([name, ms]) => (inUrl.has(name) ? [] : `set ${name} = ${ms}`))
    .join("; ");
}

/** A broken connection fails the query that uses it. Left unheard, its event would also end the process. */
function ignore(): void {}

export interface PoolOptions extends Pick<pg.PoolConfig, "max" | "types"> {
  patient?: boolean;
}

export function openPool(route: Route, { patient = false, ...options }: PoolOptions): pg.Pool {
  const onConnect = (client: pg.ClientBase): Promise<unknown> =>
    client.on("error", ignore).query(limitsFor(route, patient));
  return new pg.Pool({ ...connectionOptions(route, patient), ...options, onConnect }).on("error", ignore);
}

/** Counts and sums arrive as numbers, as they do from SQLite. */
export function numberTypes(): pg.CustomTypesConfig {
  const types = new pg.TypeOverrides();
  for (const type of [pg.types.builtins.INT8, pg.types.builtins.NUMERIC]) types.setTypeParser(type, Number);
  return types;
}

/** Postgres answers a NUL with an error, where a filter should simply match nothing. */
function withoutNul(value: unknown): unknown {
  return typeof value === "string" ? value.replaceAll("\0", "\uFFFD") : value;
}

class PostgresConnection implements DatabaseConnection {
  #broken = false;

  constructor(
    private readonly client: pg.PoolClient,
    private readonly onFault?: (fault: unknown) => void,
  ) {}

  async executeQuery<Row>({ sql, parameters }: CompiledQuery): Promise<QueryResult<Row>> {
    try {
      const { command, rows, rowCount } = await this.client.query(sql, parameters.map(withoutNul));
      if (sql === "commit" && command === "ROLLBACK") throw new TypeError("A failed transaction was not rolled back.");
      return { rows, numAffectedRows: BigInt(rowCount ?? 0) };
    } catch (error) {
      const fault = explain(error);
      this.#broken ||= codeOf(fault) === STORAGE_UNREACHABLE;
      this.onFault?.(fault);
      throw fault;
    }
  }

  /** Never rejects, so that the caller sees the fault that caused it. Closing a connection rolls back too. */
  async rollBack(): Promise<void> {
    if (this.#broken) return;
    await this.client.query("rollback").catch(() => {
      this.#broken = true;
    });
  }

  release(): void {
    this.client.release(this.#broken);
  }

  streamQuery(): never {
    throw new Error("The Postgres driver does not stream. Read in pages.");
  }
}

/** Kysely's driver for a pool, with faults that a run can act on. */
export class PostgresDriver implements Driver {
  constructor(
    private readonly pool: pg.Pool,
    private readonly onFault?: (fault: unknown) => void,
  ) {}

  async init(): Promise<void> {}

  async acquireConnection(): Promise<PostgresConnection> {
    try {
      return new PostgresConnection(await this.pool.connect(), this.onFault);
    } catch (error) {
      throw unreachable(error);
    }
  }

  async releaseConnection(connection: PostgresConnection): Promise<void> {
    connection.release();
  }

  async beginTransaction(connection: PostgresConnection): Promise<void> {
    await connection.executeQuery(CompiledQuery.raw("begin isolation level read committed"));
  }

  async commitTransaction(connection: PostgresConnection): Promise<void> {
    await connection.executeQuery(CompiledQuery.raw("commit"));
  }

  rollbackTransaction(connection: PostgresConnection): Promise<void> {
    return connection.rollBack();
  }

  destroy(): Promise<void> {
    return this.pool.end();
  }
}
