// npm run chaos -- [--kills N] [--seed S]
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { z } from "zod";
import { messageOf } from "../../src/protocol/errors.js";
import { parseRequest } from "../../src/protocol/parse.js";
import { type ChaosReport, runChaos } from "./chaos.js";
import { eventsOf } from "./checks.js";
import { MOMENTS } from "./lane.js";

const flagsSchema = z.object({
  kills: z.coerce.number().int().positive().default(200),
  seed: z.coerce.number().int().default(1),
});

function readFlags(): z.infer<typeof flagsSchema> {
  try {
    if (process.platform !== "linux") throw new Error("The chaos run finds processes in /proc, so it needs Linux.");
    return parseRequest(
      flagsSchema,
      parseArgs({ options: { kills: { type: "string" }, seed: { type: "string" } } }).values,
    );
  } catch (error) {
    console.error(`${messageOf(error)}\nUsage: npm run chaos -- [--kills N] [--seed S]`);
    return process.exit(2);
  }
}

function summarize({ kills, runs, auditRecords }: ChaosReport): void {
  const dealt = (moment: string, target: string): number =>
    kills.filter((kill) => kill.moment === moment && kill.target === target).length;
  console.table(
    Object.fromEntries(MOMENTS.map((at) => [at, { server: dealt(at, "server"), engine: dealt(at, "engine") }])),
  );
  const events = runs.flatMap(({ log }) => log);
  console.table({
    "runs completed": eventsOf(events, "run.completed").length,
    "runs that gave up": eventsOf(events, "run.failed").length,
    resumes: eventsOf(events, "run.resumed").length,
    events: events.length,
    "tool calls": eventsOf(events, "ui.tool.call").length,
    "with an unknown outcome": eventsOf(events, "ui.tool.result").filter(({ payload }) => payload.outcomeUnknown)
      .length,
    approvals: eventsOf(events, "approval.requested").length,
    "audit records": auditRecords,
  });
}

const { kills, seed } = readFlags();
// An exit ends the server too, which death by a signal would not.
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(130));
const folder = realpathSync(mkdtempSync(join(tmpdir(), "chaos-")));
const started = Date.now();
const report = await runChaos({
  kills,
  seed,
  folder,
  onKill: ({ target, moment }, number) => console.error(`${number}/${kills} ${moment}: killed the ${target}`),
});

summarize(report);
for (const fault of report.faults) console.log(`FAULT ${fault}`);
const seconds = Math.round((Date.now() - started) / 1000);
console.log(`${report.kills.length} kills with seed ${seed} in ${seconds} s: ${report.faults.length} faults.`);
if (report.faults.length === 0) {
  rmSync(folder, { recursive: true, force: true });
} else {
  const json = JSON.stringify(report, (_key, value) => (value instanceof Map ? Object.fromEntries(value) : value));
  writeFileSync(join(folder, "report.json"), json);
  console.log(`The home, the workspaces and report.json are kept in ${folder}.`);
  process.exitCode = 1;
}
