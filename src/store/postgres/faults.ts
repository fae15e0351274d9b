import pg from "pg";
import { codeOf, LongreinError, messageOf } from "../../protocol/errors.js";
import { STORAGE_FAILED, STORAGE_UNREACHABLE } from "../store.js";

/** SQLSTATEs that a later try gets past: a lost connection, a shutdown, a timeout, a standby, a deadlock. */
const PASSING = /^(08|57|40|53300|25P03|25006|55P03)/;
/** A full disk, no memory, a fault of the server's files, or a missing privilege. */
const LASTING = /^(53|58|XX|42501)/;

/** The address without its user, password and options, any of which may be a secret. */
export function describeServer(url: string): string {
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  // A password with a bare / ? or # is read as the host and what follows it.
  if (!parsed || `${parsed.pathname}${parsed.hash}`.includes("@") || (parsed.search.includes("@") && !parsed.username))
    return "Postgres";
  return `Postgres at ${parsed.host || parsed.searchParams.get("host") || "localhost"}${parsed.pathname}`;
}

/** A host with several addresses fails with one error for each, and no message of its own. */
function reasonOf(error: unknown): string {
  return messageOf(error instanceof AggregateError ? error.errors[0] : error) || (codeOf(error) ?? "no reason given");
}

export function unreachable(error: unknown): LongreinError {
  // Callers of the API read this message, so the server's address stays in the cause.
  const reason = error instanceof pg.DatabaseError ? error.message : (codeOf(error) ?? reasonOf(error));
  const message = `The database is out of reach (${reason}). What was stored is safe. Try again in a moment.`;
  return new LongreinError("unavailable", STORAGE_UNREACHABLE, message, { cause: error });
}

/** Gives the fault of a query its meaning for a run. A mistake in the query itself is left as it is. */
export function explain(error: unknown): unknown {
  if (!(error instanceof pg.DatabaseError)) return error instanceof TypeError ? error : unreachable(error);
  if (PASSING.test(error.code ?? "")) return unreachable(error);
  if (!LASTING.test(error.code ?? "")) return error;
  const message = `Postgres refused: ${error.message}. Check the server's disk space, its log and the user's privileges.`;
  return new LongreinError("unavailable", STORAGE_FAILED, message, { cause: error });
}

export function isDeadlock(error: unknown): boolean {
  return error instanceof LongreinError && codeOf(error.cause) === "40P01";
}

export function isOutOfSpace(error: unknown): boolean {
  return error instanceof LongreinError && codeOf(error.cause) === "53100";
}

export function unusable(message: string): LongreinError {
  return new LongreinError("invalid", "database_unusable", message);
}

function adviceOn(reason: string): string {
  if (/altnames|does not match/i.test(reason))
    return "Connect by the name in the server's certificate, or use sslmode=verify-ca with sslrootcert.";
  if (/self.signed|issuer|verify/i.test(reason))
    return "Name the authority that signed the server's certificate with sslrootcert=FILE in LONGREIN_DATABASE_URL.";
  if (/SSL|encryption|certificate/.test(reason)) return "Check sslmode and the certificates in LONGREIN_DATABASE_URL.";
  return "Check LONGREIN_DATABASE_URL, and that the server is running.";
}

/** At start-up nobody waits for the server: a fault is taken for a wrong setting. */
export function explainAtStart(url: string, error: unknown): unknown {
  if (codeOf(error) !== STORAGE_UNREACHABLE || !(error instanceof Error)) return error;
  const reason = reasonOf(error.cause);
  return unusable(`Cannot use ${describeServer(url)}: ${reason}. ${adviceOn(reason)}`);
}

/** Refuses an address that would be misread, before part of its password is sent or shown as a host or a database. */
export function checkUrl(url: string): void {
  // A URL may leave out the host and name a socket's folder as an option instead.
  if (/^postgres(ql)?:\/\//i.test(url) && describeServer(url.replace("@/", "@localhost/")) !== "Postgres") return;
  const message =
    "The database URL is not of the form postgres://USER:PASSWORD@HOST:PORT/DATABASE. In the password, write / ? # and % as %2F %3F %23 and %25.";
  throw unusable(message);
}
