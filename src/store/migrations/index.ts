import { sql } from "kysely";
import { LongreinError } from "../../protocol/errors.js";
import type { Db, Dialect } from "../schema.js";
import { createRunTables } from "./001-runs.js";
import { createFlowTables } from "./002-flows.js";
import { createMemoryTables } from "./003-memories.js";
import { createTokenTables } from "./004-tokens.js";
import { createChatTables } from "./005-chats.js";
import { createBoxTable } from "./006-boxes.js";
import { completeRecords } from "./007-records.js";
import { addBranchColumns } from "./008-branches.js";
import { createUndoTables } from "./009-undo.js";
import { addModelColumns } from "./010-patience.js";
import { createPullRequestTable } from "./011-pull-requests.js";
import { createTenantTables } from "./012-tenants.js";
import { addResultWaits } from "./013-client-tools.js";
import { createDefinitionTables } from "./014-definitions.js";
import { createPeopleTables } from "./015-people.js";
import { createAutomationTables } from "./016-automations.js";
import { createVaultTables } from "./017-vaults.js";
import { createManagedTables } from "./018-managed.js";
import { createNotificationTables } from "./019-notifications.js";
import { addTenantLimits } from "./020-tenant-limits.js";
import { createOwnerships } from "./021-owners.js";
import { createTraceTable } from "./022-traces.js";
import { indexThreadFilters } from "./023-thread-filters.js";
import { addBoxEnds } from "./024-box-ends.js";
import { indexMemoryOwners } from "./025-memory-owners.js";

/** A database's version is how many of these it has had. Add to the end; never change one that was released. */
const MIGRATIONS: readonly ((db: Db, dialect: Dialect) => Promise<void>)[] = [
  createRunTables,
  createFlowTables,
  createMemoryTables,
  createTokenTables,
  createChatTables,
  createBoxTable,
  completeRecords,
  addBranchColumns,
  createUndoTables,
  addModelColumns,
  createPullRequestTable,
  createTenantTables,
  addResultWaits,
  createDefinitionTables,
  createPeopleTables,
  createAutomationTables,
  createVaultTables,
  createManagedTables,
  createNotificationTables,
  addTenantLimits,
  createOwnerships,
  createTraceTable,
  indexThreadFilters,
  addBoxEnds,
  indexMemoryOwners,
];

export const SCHEMA_VERSION = MIGRATIONS.length;

export function refuseNewer(version: number): void {
  if (version <= SCHEMA_VERSION) return;
  const message = `The database has format ${version}, from a newer release; this one reads up to ${SCHEMA_VERSION}. It was left untouched. Upgrade Longrein.`;
  throw new LongreinError("invalid", "database_too_new", message);
}

/** Brings the database up to date. `trx` must keep every other migrating process out until it ends. */
export async function migrate(trx: Db, dialect: Dialect): Promise<void> {
  await sql`create table if not exists migrations (version integer primary key)`.execute(trx);
  const { rows } = await sql<{ version: number | null }>`select max(version) as version from migrations`.execute(trx);
  const version = rows[0]?.version ?? 0;
  refuseNewer(version);
  for (const [index, migration] of MIGRATIONS.entries()) {
    if (index < version) continue;
    await migration(trx, dialect);
    await sql`insert into migrations (version) values (${index + 1})`.execute(trx);
  }
}
