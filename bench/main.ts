import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { Figure, Suite } from "./measure.js";

const known = readdirSync(new URL("suites", import.meta.url)).map((file) => file.replace(/\.ts$/, ""));
const wanted = process.argv.length > 2 ? process.argv.slice(2) : known;

function line({ measure, value, unit, baseline, target, atLeast }: Figure): string {
  const goal = target ?? atLeast;
  const isMet = value <= (target ?? value) && value >= (atLeast ?? value);
  const verdict = goal === undefined ? "" : `${isMet ? "meets" : "MISSES"} ${goal} ${unit}`;
  return `| ${measure} | ${Number(value.toPrecision(3))} ${unit} | ${baseline ?? ""} | ${verdict} |`;
}

function refuse(message: string): never {
  console.error(message);
  process.exit(2);
}

const unknown = wanted.find((name) => !known.includes(name.replace(/:.*/, "")));
if (unknown) refuse(`There is no benchmark "${unknown}". Choose from: ${known.join(", ")}.`);
if (wanted.length === 1) {
  const [name, only] = String(wanted[0]).split(":");
  const { run, parts = [] }: { run: Suite; parts?: readonly string[] } = await import(`./suites/${name}.js`);
  if (only !== undefined && !parts.includes(only))
    refuse(
      `"${name}" has no part "${only}". ${parts.length > 0 ? `Choose from: ${parts.join(", ")}.` : "Run it whole."}`,
    );
  const figures = await run(only);
  console.log(
    [`\n| ${wanted[0]} | Result | Baseline | Target |`, "|---|---|---|---|", ...figures.map(line)].join("\n"),
  );
} else {
  // A process each, so that one suite's heap and compiled code never colour the next one's figures.
  for (const name of wanted) {
    const script = fileURLToPath(import.meta.url);
    const { status } = spawnSync(process.execPath, [...process.execArgv, script, name], { stdio: "inherit" });
    if (status !== 0) process.exitCode = 1;
  }
}
