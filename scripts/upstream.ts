// Compares upstream/ with the installed Agent SDK and engine. With --write, records what is installed instead.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { drift, surveyUpstream } from "./upstream-survey.js";

const { write } = parseArgs({ options: { write: { type: "boolean" } } }).values;

for (const [name, installed] of Object.entries(await surveyUpstream())) {
  const file = new URL(`../upstream/${name}`, import.meta.url);
  const changes = drift(name, existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {}, installed);
  for (const change of changes) console.log(change);
  if (changes.length === 0) continue;
  if (write) writeFileSync(file, `${JSON.stringify(installed, null, 2)}\n`);
  else process.exitCode = 1;
}
if (process.exitCode) console.error("Review the changes, then run: npx tsx scripts/upstream.ts --write");
