import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Command } from "commander";
import { usageError } from "../exit.js";
import { note, print, printJson } from "../terminal/output.js";
import { plural } from "../terminal/text.js";

interface Options {
  config?: string;
  json?: boolean;
}

export function registerDb(program: Command): void {
  const db = program.command("db").description("back up the home's SQLite database, or move it to Postgres");
  db.command("copy")
    .description("copy the home's database into an empty Postgres database")
    .argument("[url]", "the Postgres database (default: LONGREIN_DATABASE_URL)")
    .option("--config <file>", "the settings file")
    .option("--json", "write one line for each table")
    .action(copy);
  db.command("backup")
    .description("copy the home, database and checkpoints included, while it is in use")
    .argument("<folder>", "a new folder, which can later serve as LONGREIN_HOME")
    .option("--config <file>", "the settings file")
    .option("--json", "write the result as JSON")
    .action(backUp);
}

async function copy(url: string | undefined, { config, json }: Options): Promise<void> {
  const { loadSettings } = await import("../../runtime/settings/index.js");
  const { home, databaseUrl, checkpointsPath } = loadSettings({ config, databaseUrl: url });
  if (!databaseUrl) throw usageError("Name the Postgres database: set LONGREIN_DATABASE_URL, or give its URL.");
  const { copyToPostgres } = await import("../../store/copy.js");
  const tables = await copyToPostgres(home, databaseUrl);
  const rows = tables.reduce((sum, table) => sum + table.rows, 0);
  if (json) tables.forEach(printJson);
  else print(`Copied ${plural(rows, "row")} of ${plural(tables.length, "table")} from ${home}.`);
  note(`Checkpoints are files, in ${checkpointsPath}. Every machine needs them at LONGREIN_CHECKPOINTS_PATH.`);
  await noteVaultKey(home, "Give every machine its text as LONGREIN_VAULT_KEY.");
}

async function backUp(destination: string, { config, json }: Options): Promise<void> {
  const { loadSettings } = await import("../../runtime/settings/index.js");
  const { home, databaseUrl, checkpointsPath } = loadSettings({ config });
  if (databaseUrl)
    throw usageError("LONGREIN_DATABASE_URL is set, so the data is in Postgres. Back it up with pg_dump.");
  const [{ backUpHome }, { isInside }] = await Promise.all([
    import("../../store/backup.js"),
    import("../../util/paths.js"),
  ]);
  const folder = resolve(destination);
  await backUpHome(home, folder);
  if (json) printJson({ home, folder });
  else print(`Backed up ${home} to ${folder}. To restore it, use that folder as LONGREIN_HOME.`);
  if (!isInside(home, checkpointsPath))
    note(`The checkpoints and threads' copies in ${checkpointsPath} are not part of this backup.`);
  await noteVaultKey(home, "Keep a copy elsewhere: the backup's secrets cannot be read without it.");
}

async function noteVaultKey(home: string, advice: string): Promise<void> {
  const file = join(home, (await import("../../store/backup.js")).VAULT_KEY_FILE);
  if (existsSync(file)) note(`The vault's key, ${file}, was not copied. ${advice}`);
}
