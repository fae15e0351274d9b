// Installs and builds whatever is missing or out of date. It runs before anything is installed, so it imports only Node.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const ROOT = dirname(dirname(fileURLToPath(import.meta.url)));
const STAMPS = join(ROOT, "node_modules", ".cache", "longrein");
const COMMAND = join(ROOT, "dist", "cli", "main.js");
const OLDEST_NODE = { major: 20, minor: 19 };
/** Without scripts, so that `prepare` does not start this file again. No dependency needs one. */
const INSTALL_FLAGS = ["--include=optional", "--ignore-scripts", "--no-audit", "--no-fund"];

/** @typedef {{ script: string, inputs: string[], output: string, prepare?: () => void }} Target */
/** @type {Target[]} */
const TARGETS = [
  {
    script: "build:node",
    inputs: ["src", "tsconfig.json", "tsconfig.build.json", "scripts/bundle-command.mjs"],
    output: COMMAND,
    prepare: removeOrphans,
  },
  {
    script: "build:web",
    inputs: ["web", "src/client", "src/protocol", "src/util"],
    output: join(ROOT, "dist", "web", "index.html"),
  },
];

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`longrein: ${message}`);
  process.exit(1);
}

/**
 * Its output goes to stderr, since stdout belongs to whatever runs next.
 * @param {string[]} args
 * @returns {void}
 */
function npm(args) {
  const { status, error } = spawnSync("npm", args, {
    cwd: ROOT,
    stdio: ["ignore", 2, 2],
    shell: process.platform === "win32",
  });
  if (status !== 0) fail(`"npm ${args.join(" ")}" failed${error ? `: ${error.message}` : ". Its output is above."}`);
}

/**
 * @param {string} lockfile
 * @returns {Record<string, { version?: string, optional?: boolean }>}
 */
function packagesIn(lockfile) {
  try {
    return JSON.parse(readFileSync(join(ROOT, lockfile), "utf8")).packages ?? {};
  } catch {
    return {};
  }
}

/**
 * npm writes its record of `node_modules` last, so an interrupted install shows too.
 * @returns {boolean}
 */
function matchesLockfile() {
  const installed = packagesIn("node_modules/.package-lock.json");
  return Object.entries(packagesIn("package-lock.json")).every(([path, { version, optional }]) => {
    if (path === "" || (optional && !installed[path])) return true;
    return installed[path]?.version === version && existsSync(join(ROOT, path));
  });
}

/**
 * @param {string} name
 * @param {string} folder
 * @returns {boolean}
 */
function isInstalled(name, folder = ROOT) {
  if (existsSync(join(folder, "node_modules", name))) return true;
  return dirname(folder) !== folder && isInstalled(name, dirname(folder));
}

/**
 * @param {string} path
 * @returns {string[]}
 */
function describeFiles(path) {
  const stats = statSync(join(ROOT, path), { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return [`${path} ${stats?.size} ${stats?.mtimeMs}`];
  const names = readdirSync(join(ROOT, path)).filter((name) => name !== "node_modules" && !/\.test\.tsx?$/.test(name));
  return names.sort().flatMap((name) => describeFiles(join(path, name)));
}

/**
 * The compiler leaves behind what it made from a source that has gone. Vite empties `dist/web` itself.
 * @param {string} folder
 * @returns {void}
 */
function removeOrphans(folder = "") {
  const built = join(ROOT, "dist", folder);
  for (const entry of existsSync(built) ? readdirSync(built, { withFileTypes: true }) : []) {
    const path = join(folder, entry.name);
    if (path === "web") continue;
    const source = join(ROOT, "src", path.replace(/\.(d\.ts|js)$/, ".ts"));
    if (!existsSync(source)) rmSync(join(built, entry.name), { recursive: true });
    else if (entry.isDirectory()) removeOrphans(path);
  }
}

/**
 * @param {Target} target
 * @returns {void}
 */
function buildIfStale({ script, inputs, output, prepare }) {
  if (!existsSync(join(ROOT, inputs[0] ?? ""))) return;
  const files = [...inputs, "package.json", "package-lock.json"].flatMap(describeFiles);
  const fingerprint = createHash("sha256").update(files.join("\n")).digest("hex");
  const stamp = join(STAMPS, script.replace(":", "-"));
  if (existsSync(output) && existsSync(stamp) && readFileSync(stamp, "utf8") === fingerprint) return;
  console.error(`longrein: running ${script}`);
  // A build that fails halfway must not pass for the one before it.
  rmSync(stamp, { force: true });
  prepare?.();
  npm(["run", "--silent", script]);
  mkdirSync(STAMPS, { recursive: true });
  writeFileSync(stamp, fingerprint);
}

/** @returns {void} */
function main() {
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
  if (major < OLDEST_NODE.major || (major === OLDEST_NODE.major && minor < OLDEST_NODE.minor)) {
    fail(`Node ${OLDEST_NODE.major}.${OLDEST_NODE.minor} or later is needed, and this is ${process.versions.node}.`);
  }
  const buildOnly = process.argv.includes("--build-only");

  if (!existsSync(join(ROOT, "src"))) {
    // A packed copy comes built, and has no lockfile.
    const { dependencies = {} } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
    const complete = Object.keys(dependencies).every((name) => isInstalled(name));
    if (!buildOnly && !complete) npm(["install", "--omit=dev", ...INSTALL_FLAGS]);
    return;
  }

  if (!buildOnly && !matchesLockfile()) {
    console.error("longrein: installing dependencies");
    npm(["ci", "--include=dev", ...INSTALL_FLAGS]);
  }
  if (!isInstalled("typescript")) {
    console.error('longrein: nothing was built, as the development dependencies are left out. "npm start" adds them.');
    return;
  }
  for (const target of TARGETS) buildIfStale(target);
  if ((statSync(COMMAND).mode & 0o100) === 0) chmodSync(COMMAND, 0o755);
}

main();
