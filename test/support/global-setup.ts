import { execFileSync } from "node:child_process";
import { cpSync, readdirSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { TestProject } from "vitest/node";
import { COMPILED_EXAMPLES } from "./examples.js";

const COMPILER = fileURLToPath(new URL("../../node_modules/typescript/bin/tsc", import.meta.url));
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

function compileExamples() {
  cpSync(EXAMPLES, COMPILED_EXAMPLES, { recursive: true, filter: (path) => !path.endsWith(".ts") });
  const files = readdirSync(EXAMPLES, { recursive: true }).filter((name) => name.endsWith(".ts"));
  const eachAlone = ["--ignoreConfig", "--noCheck", "--noResolve", "--verbatimModuleSyntax"];
  const output = ["--target", "es2023", "--module", "esnext", "--rootDir", ".", "--outDir", COMPILED_EXAMPLES];
  execFileSync(process.execPath, [COMPILER, ...eachAlone, ...output, ...files], { cwd: EXAMPLES, stdio: "inherit" });
}

function build() {
  buildIfStale();
  compileExamples();
}

function sayWhatIsSkipped() {
  if (process.env.LONGREIN_TEST_DATA) return;
  const message = "The suites on public data sets are skipped, since LONGREIN_TEST_DATA names no folder.";
  // GitHub shows a line of this form as a warning on the run's summary.
  console.log(process.env.GITHUB_ACTIONS ? `::warning title=Data suites skipped::${message}` : message);
}

export default function setUp(project: TestProject) {
  build();
  project.onTestsRerun(build);
  sayWhatIsSkipped();
}
