import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { transformWithOxc } from "vite";
import type { TestProject } from "vitest/node";
import { COMPILED_EXAMPLES, compiledExample } from "./examples.js";

const EXAMPLES = fileURLToPath(new URL("../../examples", import.meta.url));
const SETUP = fileURLToPath(new URL("../../scripts/setup.mjs", import.meta.url));

/** The command, the UI and the runtime's own subprocesses are run from `dist`, so no test may find it stale. */
function buildIfStale() {
  execFileSync(process.execPath, [SETUP, "--build-only"], {
    stdio: "inherit",
    // Vitest sets it to "test", and Vite would then bundle React's development build.
    env: { ...process.env, NODE_ENV: "production" },
  });
}

async function compileExamples() {
  cpSync(EXAMPLES, COMPILED_EXAMPLES, { recursive: true, filter: (path) => !path.endsWith(".ts") });
  for (const name of readdirSync(EXAMPLES, { recursive: true }).filter((each) => each.endsWith(".ts"))) {
    const file = join(EXAMPLES, name);
    const { code } = await transformWithOxc(readFileSync(file, "utf8"), file, { target: "node20" });
    writeFileSync(compiledExample(name.replace(/\.ts$/, "")), code);
  }
}

async function build() {
  buildIfStale();
  await compileExamples();
}

function sayWhatIsSkipped() {
  if (process.env.LONGREIN_TEST_DATA) return;
  const message = "The suites on public data sets are skipped, since LONGREIN_TEST_DATA names no folder.";
  // GitHub shows a line of this form as a warning on the run's summary.
  console.log(process.env.GITHUB_ACTIONS ? `::warning title=Data suites skipped::${message}` : message);
}

export default async function setUp(project: TestProject) {
  await build();
  project.onTestsRerun(build);
  sayWhatIsSkipped();
}
