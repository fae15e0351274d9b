// Records a release for the tests in this folder: its surface, its examples, a home on SQLite and one on Postgres.
//   npm run record-release                  this working tree, under the version in its package.json
//   npm run record-release -- FOLDER        a built copy of another commit
// Add --again to replace a record, which is right only until that version has been released.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { release, tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { gzipSync } from "node:zlib";
import { startScriptedModel } from "../../src/testing/index.js";
import { startPostgres } from "../support/postgres.js";
import { obey } from "./acts.js";
import { readEverything } from "./answers.js";
import { filesOf } from "./chapters-0.1.js";
import { type Place, query, serve, startOutside, until } from "./installation.js";
import { FIXTURES, pack, printedSurface, ROOT } from "./releases.js";
import { chaptersOf } from "./story.js";

const { values, positionals } = parseArgs({ options: { again: { type: "boolean" } }, allowPositionals: true });
const packageFolder = resolve(positionals[0] ?? ROOT);
const { version } = JSON.parse(readFileSync(join(packageFolder, "package.json"), "utf8"));
const destination = join(FIXTURES, version);
if (existsSync(destination) && !values.again)
  throw new Error(`${version} has been recorded. See the top of this file.`);

async function tellStory(place: Place) {
  // It refuses everything, so that deliveries are left for the next release to make.
  const outside = await startOutside(503);
  const model = await startScriptedModel(obey, { strict: true });
  const files = filesOf(outside.host);
  for (const [, { settings }] of chaptersOf(version)) files["home/longrein.yaml"] += settings?.(outside.host) ?? "";
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(place.folder, path)), { recursive: true });
    writeFileSync(join(place.folder, path), content);
  }
  const server = await serve(packageFolder, place, outside.host, model.env);
  try {
    const written = {};
    for (const [name, chapter] of chaptersOf(version)) written[name] = await chapter.write(server, outside.host);
    await until(
      "every run is parked",
      async () => (await query(place, "select 1 from runs where active = 1")).length === 0,
    );
    const answers = await readEverything(
      server,
      chaptersOf(version).flatMap(([, { reads = [] }]) => reads),
    );
    writeFileSync(join(place.folder, "story.json"), JSON.stringify({ host: outside.host, written, answers }));
  } finally {
    await server.stop();
    await model.close();
    outside.close();
  }
}

/** The engine tells the model of the machine's kernel, and of the paths that its own sandbox guards. */
async function forgetMachine(place: Place) {
  const quoted = (text: string) => `'${text.replaceAll("'", "''")}'`;
  await query(place, `update transcripts set entry = replace(entry, ${quoted(`Linux ${release()}`)}, 'Linux')`);
  for (const name of readdirSync(place.folder, { recursive: true }).filter((each) => each.endsWith(".jsonl"))) {
    const file = join(place.folder, name);
    writeFileSync(file, readFileSync(file, "utf8").replaceAll(`Linux ${release()}`, "Linux"));
  }
  const note = "Commands run in a sandbox.";
  for (const { entry } of await query(
    place,
    "select entry from transcripts where entry like '%sandbox_instructions%'",
  )) {
    const { attachment, ...rest } = JSON.parse(entry);
    const edited = { ...rest, attachment: { ...attachment, content: note }, rendered: [{ content: note }] };
    await query(
      place,
      `update transcripts set entry = ${quoted(JSON.stringify(edited))} where entry = ${quoted(entry)}`,
    );
  }
  // Or the old text would stay in the file.
  if (!place.databaseUrl) for (const sql of ["vacuum", "pragma wal_checkpoint(truncate)"]) await query(place, sql);
}

async function recordData(name: string, databaseUrl?: string) {
  const place = { folder: join(scratch, name), databaseUrl };
  await tellStory(place);
  await forgetMachine(place);
  // Room that is kept for a full disk.
  for (const name of ["reserve", "reserve-to-start"]) rmSync(join(place.folder, "home", name), { force: true });
  if (databaseUrl) {
    const dump = execFileSync("pg_dump", ["--no-owner", "--inserts", databaseUrl], { maxBuffer: 2 ** 26 });
    // Lines for psql alone, which is not what loads it.
    writeFileSync(join(place.folder, "postgres.sql"), dump.toString().replace(/^\\(un)?restrict .*\n/gm, ""));
  }
  pack(place.folder, join(record, `${name}.tar.gz`));
}

const scratch = mkdtempSync(join(tmpdir(), "longrein-release-"));
const record = join(scratch, "record");
const postgres = await startPostgres();
try {
  mkdirSync(record);
  await Promise.all([recordData("sqlite"), recordData("postgres", await postgres.createDatabase())]);
  writeFileSync(join(record, "surface.json.gz"), gzipSync(await printedSurface(packageFolder)));
  pack(join(packageFolder, "examples"), join(record, "examples.tar.gz"));
  cpSync(record, destination, { recursive: true });
  console.log(`Recorded ${version} in ${destination}.`);
} finally {
  await postgres.close();
  rmSync(scratch, { recursive: true, force: true });
}
