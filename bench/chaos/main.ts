import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { z } from "zod";
import { messageOf } from "../../src/protocol/errors.js";
import { parseRequest } from "../../src/protocol/parse.js";
import { startPostgres } from "../../test/support/postgres.js";
import { runChaos } from "./chaos.js";
import { ALL_STATES } from "./states.js";
import { killsByState, totals } from "./summary.js";

const USAGE = "Usage: npm run chaos -- [--kills N] [--seed S] [--lanes L] [--state NAME]... [--postgres]";

const flagsSchema = z.object({
  kills: z.coerce.number().int().positive().default(200),
  seed: z.coerce.number().int().default(1),
  lanes: z.coerce.number().int().min(1).max(16).optional(),
  state: z.array(z.enum(ALL_STATES)).default(ALL_STATES),
  postgres: z.boolean().default(false),
});

function readFlags(): z.infer<typeof flagsSchema> {
  try {
    if (process.platform !== "linux") throw new Error("The chaos run finds processes in /proc, so it needs Linux.");
    const text = { type: "string" } as const;
    const options = {
      kills: text,
      seed: text,
      lanes: text,
      state: { ...text, multiple: true },
      postgres: { type: "boolean" },
    } as const;
    return parseRequest(flagsSchema, parseArgs({ options }).values);
  } catch (error) {
    console.error(`${messageOf(error)}\n${USAGE}`);
    return process.exit(2);
  }
}

const flags = readFlags();
// A dead worker's runs wait ten seconds for their leases to lapse, so more users are needed to keep the kills coming.
const { kills, seed, lanes = flags.postgres ? 3 : 2 } = flags;
// An exit ends the server too, which death by a signal would not.
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(130));
const folder = realpathSync(mkdtempSync(join(tmpdir(), "chaos-")));
const postgres = flags.postgres ? await startPostgres() : undefined;
const started = Date.now();
const seconds = (): number => Math.round((Date.now() - started) / 1000);
let faults = 0;
console.error(`Working in ${folder}.`);
const report = await runChaos({
  ...{ kills, seed, lanes, folder },
  states: [...new Set(flags.state)],
  databaseUrl: await postgres?.createDatabase(),
  onKill: ({ state, victim }, number) =>
    console.error(`${number}/${kills}, ${seconds()} s, ${faults} faults. ${state}: killed the ${victim}`),
  onFault: (fault) => console.error(`FAULT ${++faults}: ${fault}`),
});

console.table(killsByState(report));
console.table(totals(report));
for (const fault of report.faults) console.log(`FAULT ${fault}`);
const store = postgres ? "Postgres" : "SQLite";
console.log(`${report.kills.length} kills on ${store} with seed ${seed} in ${seconds()} s: ${faults} faults.`);
if (faults > 0) {
  await postgres?.crash();
  console.log(`The home, the workspaces, the logs and the evidence in faults/ are kept in ${folder}.`);
  if (postgres) console.log(`The database is kept in ${postgres.folder}.`);
  process.exitCode = 1;
} else {
  await postgres?.close();
  rmSync(folder, { recursive: true, force: true });
}
