// Installs the system programs that the tests use, where it can, and otherwise says which tests will be skipped.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";

/** Debian keeps the server's programs off the PATH, in a folder for each version. */
const POSTGRES_VERSIONS = "/usr/lib/postgresql";

/** @typedef {{ name: string, program: string, tests: string }} SystemPackage */
/** @type {SystemPackage[]} */
const PACKAGES = [
  { name: "git", program: "git", tests: "cloned workspaces and git" },
  { name: "bubblewrap", program: "bwrap", tests: "the sandbox" },
  { name: "socat", program: "socat", tests: "the sandbox" },
  { name: "chromium", program: "chromium", tests: "the web UI" },
  { name: "postgresql", program: "initdb", tests: "Postgres and several machines" },
  { name: "pgbouncer", program: "pgbouncer", tests: "Postgres behind a pooler" },
  { name: "espeak-ng", program: "espeak-ng", tests: "the robot's speech" },
  { name: "python3", program: "python3", tests: "prompts in a terminal" },
  { name: "python3-pip", program: "pip", tests: "Python in the box" },
  { name: "build-essential", program: "cc", tests: "C in the box" },
  { name: "cargo", program: "cargo", tests: "Rust in the box" },
  { name: "default-jdk-headless", program: "javac", tests: "Java in the box" },
  { name: "maven", program: "mvn", tests: "Maven in the box" },
];

/** @returns {SystemPackage[]} */
function missingPackages() {
  const versions = existsSync(POSTGRES_VERSIONS) ? readdirSync(POSTGRES_VERSIONS) : [];
  const folders = [
    ...(process.env.PATH ?? "").split(delimiter),
    ...versions.map((version) => join(POSTGRES_VERSIONS, version, "bin")),
  ];
  return PACKAGES.filter(({ program }) => !folders.some((folder) => existsSync(join(folder, program))));
}

/**
 * @param {string[]} args
 * @returns {void}
 */
function aptGet(args) {
  const env = { ...process.env, DEBIAN_FRONTEND: "noninteractive" };
  spawnSync("apt-get", ["-qq", "-o", "DPkg::Lock::Timeout=300", ...args], { stdio: ["ignore", 2, 2], env });
}

/**
 * The tests of the web UI are quicker with it, and run without it. Ubuntu has no such package.
 * @returns {string[]}
 */
function missingLightBrowser() {
  const name = "chromium-headless-shell";
  const isDebian = existsSync("/etc/os-release") && /^ID=debian$/m.test(readFileSync("/etc/os-release", "utf8"));
  return isDebian && !existsSync(join("/usr/bin", name)) ? [name] : [];
}

const wanted = [...missingPackages().map(({ name }) => name), ...missingLightBrowser()];
if (wanted.length > 0 && process.getuid?.() === 0 && existsSync("/etc/debian_version")) {
  console.error(`longrein: installing ${wanted.join(", ")} for the tests`);
  aptGet(["update"]);
  aptGet(["install", "--yes", "--no-install-recommends", ...wanted]);
}

const missing = missingPackages();
if (missing.length > 0) {
  const rule = "*".repeat(80);
  const lines = missing.map(({ name, tests }) => `SKIPPING the tests of ${tests}: ${name} is not installed.`);
  const command = `sudo apt-get install ${missing.map(({ name }) => name).join(" ")}`;
  console.error(["", rule, ...lines, "", `On Debian: ${command}`, rule, ""].join("\n"));
}
