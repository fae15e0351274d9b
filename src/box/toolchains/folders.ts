import { existsSync, lstatSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { CREDENTIAL_PATHS } from "../../policy/secrets.js";
import { namesIn, realPathIfExists } from "../../util/paths.js";
import { isSecretFile } from "../../util/secret-files.js";
import { type Operator, textOf } from "./operator.js";
import { withoutTokens } from "./variables.js";

/** Every box has these. */
const SYSTEM = /^\/(usr|s?bin|lib\w*)(\/|$)/;

/** Debian's toolchains keep a part of themselves in /etc. */
const IN_ETC = /^(alternatives|java.*|maven|gradle|python[\d.]*)$/;

/** Beside a `bin`, one of these marks an installation whose programs need the rest of it. */
const SIGNS_OF_INSTALLATION = ["lib", "libexec", "pyvenv.cfg", "conda-meta", "pkg/tool"];
const SIGNS_OF_PROJECT = [".git", "package.json", "pyproject.toml", "Gemfile", "Cargo.toml", "go.mod"];

/** Settings inside an installation, which are shown unless they hold a token. */
const SETTINGS = ["etc/npmrc", "pip.conf", ".condarc", "condarc", "conf/settings.xml", "settings.xml", "go.env"];
const TOKEN = /_auth|_password|token\s*[=:]|<(password|passphrase|httpHeaders)>/i;

/** Folders in the home that many programs share, and so are never shown whole. */
const SHARED = [".local", ".local/share", ".local/state", ".config", ".cache", ".cargo", ".m2", ".gradle"];

/** What the programs on `path` need, beyond the system's folders and short of the operator's home and tokens. */
export function foldersToShow(operator: Operator, path: readonly string[], installations: readonly string[]): string[] {
  const neverWhole = [...SHARED.map((name) => join(operator.home, name)), operator.config(""), operator.data("")]
    .concat(operator.home, "/tmp", "/var/tmp", "/etc", "/opt", "/run")
    .map((folder) => realPathIfExists(folder) ?? folder);
  const isTooWide = (folder: string): boolean => neverWhole.some((shared) => isWithin(shared, folder));
  const inEtc = namesIn("/etc").flatMap((name) =>
    IN_ETC.test(name) ? (realPathIfExists(join("/etc", name)) ?? []) : [],
  );
  const wanted = [...installations, ...inEtc, ...neededBy(path, isTooWide)].filter(
    (folder) => !SYSTEM.test(folder) && !isTooWide(folder),
  );
  const secrets = [...secretsOf(operator), ...wanted.flatMap(secretsIn)].flatMap(
    (file) => realPathIfExists(file) ?? [],
  );
  return [...new Set(wanted)]
    .filter((folder) => !wanted.some((other) => other !== folder && isWithin(folder, other)))
    .flatMap((folder) => without(folder, secrets))
    .sort();
}

/** Each folder of programs or its installation, and the same for where its links lead, as those of pipx and uv do. */
function neededBy(path: readonly string[], isTooWide: (folder: string) => boolean): string[] {
  const needed: string[] = [];
  const programFolders = new Set(path.filter((folder) => existsSync(folder) && !isTooWide(folder)));
  for (const folder of programFolders) {
    const parent = dirname(folder);
    needed.push(isBin(folder) && !isTooWide(parent) && isInstallation(parent) ? parent : folder);
    for (const name of linksIn(folder)) {
      const target = realPathIfExists(join(folder, name));
      if (!target || SYSTEM.test(target) || dirname(target) === folder || !isProgram(target)) continue;
      if (isBin(dirname(target))) programFolders.add(dirname(target));
      else needed.push(target);
    }
  }
  return needed;
}

function linksIn(folder: string): string[] {
  try {
    return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => (entry.isSymbolicLink() ? entry.name : []));
  } catch {
    return [];
  }
}

function isBin(folder: string): boolean {
  return /^(s?bin|condabin)$/.test(basename(folder));
}

function isProgram(path: string): boolean {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) return false;
  return (stats.mode & 0o111) !== 0 && !isSecretFile(path);
}

function isInstallation(folder: string): boolean {
  const has = (name: string): boolean => existsSync(join(folder, name));
  return SIGNS_OF_INSTALLATION.some(has) && !SIGNS_OF_PROJECT.some(has);
}

function secretsOf(operator: Operator): string[] {
  const cargo = operator.locate("CARGO_HOME", ".cargo");
  return [
    ...CREDENTIAL_PATHS.map((name) => join(operator.home, name)),
    ...["credentials", "credentials.toml", "config", "config.toml"].map((name) => join(cargo, name)),
    operator.locate("NPM_CONFIG_USERCONFIG", ".npmrc"),
    operator.locate("PIP_CONFIG_FILE", ".config/pip/pip.conf"),
  ];
}

function secretsIn(folder: string): string[] {
  const byName = namesIn(folder).filter((name) => !SETTINGS.includes(name) && isSecretFile(name));
  const byContent = SETTINGS.filter((name) => holdsToken(textOf(join(folder, name))));
  return [...byName, ...byContent].map((name) => join(folder, name));
}

function holdsToken(settings: string): boolean {
  const text = settings.replace(/<!--.*?-->|^\s*[#;][^\n]*/gms, "");
  return TOKEN.test(text) || withoutTokens(text) !== text;
}

/** `path` itself, or, when a secret lies in it, the largest parts of it that hold none. */
function without(path: string, secrets: readonly string[]): string[] {
  if (secrets.some((secret) => isWithin(path, secret))) return [];
  if (!secrets.some((secret) => isWithin(secret, path))) return [path];
  return namesIn(path)
    .map((name) => join(path, name))
    .filter((entry) => realPathIfExists(entry) === entry)
    .flatMap((entry) => without(entry, secrets));
}

function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder === "/" ? folder : `${folder}/`);
}
