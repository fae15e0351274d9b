import { lstatSync, readdirSync, readFileSync, readlinkSync, type Stats } from "node:fs";
import { dirname, join } from "node:path";
import { isInside, realPathIfExists, realPathSoFar } from "../util/paths.js";
import type { Mount } from "./environment.js";
import { entryOfTmp } from "./paths.js";
import type { Sight } from "./spec.js";

/** What stands at one path. A deeper layer lies over a shallower one. */
export type Layer =
  | { kind: "show"; from: string; writable: boolean }
  | { kind: "link"; target: string }
  /** An empty folder, which holds only the layers below it. */
  | { kind: "empty" }
  /** A file that cannot be opened. */
  | { kind: "mask" };

const SYSTEM_FOLDERS = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store", "/sys"];
/** What programs and libraries read in `/etc`. The rest may hold the machine's secrets. */
const SYSTEM_SETTINGS =
  /^(alternatives|ld\.so\..*|passwd|group|nsswitch\.conf|hosts|host\.conf|resolv\.conf|gai\.conf|services|protocols|localtime|timezone|locale\..*|os-release|debian_version|mime\.types|magic.*|terminfo|fonts|ca-certificates.*|crypto-policies|java.*|maven|python[\d.]*|perl|php|R|chromium.*)$/;
const CERTIFICATES = ["ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "pki/ca-trust", "pki/tls/certs"];
/** Each takes a mount of its own. Past this many, the rest of a folder that holds a credential is left out. */
const MAX_SHOWN_ENTRIES = 500;

function examine(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    // What Longrein's user may not look at, its commands may not either.
    return undefined;
  }
}

/** A read-only mount does not keep a program from connecting to a socket in it. */
function hostSockets(): string[] {
  const paths = new Set(readFileSync("/proc/net/unix", "utf8").match(/(?<= )\/.*$/gm));
  return [...paths].flatMap((path) => realPathIfExists(path) ?? []).filter((path) => examine(path)?.isSocket());
}

/** The files of one box or view: what a `Sight` comes to on this machine, now. */
export class Layout {
  readonly #layers = new Map<string, Layer>();
  /** What each path that the layout relies on was, when it was made. */
  readonly #reliedOn = new Map<string, number | undefined>();

  /** `own` are Longrein's additions, such as the thread's `/tmp`. */
  constructor(sight: Sight, own: ReadonlyMap<string, Layer>) {
    const { aliases = [] } = sight;
    // A mount needs a folder to stand on, which cannot be made in the machine's own root.
    const taken = aliases.map(({ path }) => `/${path.split("/")[1]}`);
    if (sight.view === "system") this.#showSystem();
    else if (taken.length > 0) this.#showAllBut("/", ["/dev", "/proc", ...taken]);
    else this.#show({ path: "/", writable: false });
    this.#layers.set("/run", { kind: "empty" });
    for (const [path, layer] of own) this.#layers.set(path, layer);

    const hidden = sight.hidden.map(realPathSoFar);
    const secret = [...hidden, ...sight.withheld.map(realPathSoFar)];
    for (const path of sight.toolchains) {
      const real = realPathSoFar(path);
      if (!secret.some((folder) => isInside(folder, real)) && !this.#hostLayerOver(real))
        this.#show({ path, writable: false });
    }
    const chosen = [...sight.mounts, ...sight.repository, { path: sight.workspace, writable: true }];
    for (const mount of chosen) {
      const isPlain = sight.confined === true && !sight.mounts.includes(mount);
      if (!hidden.includes(realPathSoFar(mount.path))) this.#show(mount, isPlain);
    }
    this.#relyOn(sight.workspace);

    for (const path of secret.toSorted((a, b) => a.length - b.length)) this.#hide(path, secret);
    for (const path of sight.readOnly.flatMap((file) => realPathIfExists(file) ?? [])) {
      if (!this.#hostLayerOver(path)?.writable) continue;
      this.#show({ path, writable: false });
      this.#relyOn(path);
    }
    for (const path of hostSockets()) {
      const isChosen = chosen.some((mount) => isInside(realPathSoFar(mount.path), path));
      if (!isChosen && this.#hostLayerOver(path)) this.#layers.set(path, { kind: "mask" });
    }
    for (const { path, of } of aliases) {
      const layer = this.#layers.get(of);
      if (layer) this.#layers.set(path, layer);
    }
    this.#pinParents();
  }

  /** From the shallowest to the deepest. */
  get layers(): [path: string, layer: Layer][] {
    return [...this.#layers].sort(([a], [b]) => a.length - b.length);
  }

  /** A mount holds on to a file, not to its name. So it goes wrong when a person replaces that file, or adds a secret. */
  get isStale(): boolean {
    return [...this.#reliedOn].some(([path, inode]) => examine(path)?.ino !== inode);
  }

  /** Bubblewrap fails if something to be shown or masked has gone since, such as another program's socket. */
  get hasLostPath(): boolean {
    return [...this.#layers].some(
      ([path, layer]) =>
        (layer.kind === "mask" || layer.kind === "show") && !examine(layer.kind === "show" ? layer.from : path),
    );
  }

  /** Whether the box has what the host has at this path. */
  shows(path: string): boolean {
    return this.#layerOver(path)?.kind === "link" || this.#hostLayerOver(path) !== undefined;
  }

  /** Whether a command, of this thread or of one in a folder above, could rename what is at this path. */
  isInWritableMount(path: string): boolean {
    return this.#hostLayerOver(path)?.writable === true || this.#hostLayerOver(dirname(path))?.writable === true;
  }

  #relyOn(path: string): void {
    this.#reliedOn.set(path, examine(path)?.ino);
  }

  #layerOver(path: string): (Layer & { path: string }) | undefined {
    for (let at = path; ; at = dirname(at)) {
      const layer = this.#layers.get(at);
      if (layer) return { ...layer, path: at };
      if (at === "/") return undefined;
    }
  }

  #hostLayerOver(path: string): Mount | undefined {
    const layer = this.#layerOver(path);
    return layer?.kind === "show" && layer.from === layer.path ? layer : undefined;
  }

  /** Shows what `path` leads to, and keeps the way there open where the box lacks it. */
  #show({ path, writable }: Mount, mustBePlain = false): void {
    const real = realPathIfExists(path);
    if (real === undefined) return;
    // A command may have put a link in the folder's place since that was checked.
    if (mustBePlain && real !== path) throw new Error(`${path} now leads to another folder.`);
    if (real !== path && !this.shows(path)) this.#layers.set(path, { kind: "link", target: real });
    this.#layers.set(real, { kind: "show", from: real, writable });
  }

  #showAsItIs(path: string): void {
    const stats = examine(path);
    if (stats?.isSymbolicLink()) this.#layers.set(path, { kind: "link", target: readlinkSync(path) });
    else if (stats?.isFile() || stats?.isDirectory())
      this.#layers.set(path, { kind: "show", from: path, writable: false });
  }

  #showSystem(): void {
    this.#layers.set("/", { kind: "empty" });
    const settings = [...readdirSync("/etc").filter((name) => SYSTEM_SETTINGS.test(name)), ...CERTIFICATES];
    for (const path of [...SYSTEM_FOLDERS, ...settings.map((name) => join("/etc", name))]) this.#showAsItIs(path);
  }

  #hide(path: string, secret: readonly string[]): void {
    const over = this.#hostLayerOver(path);
    if (!over || over.path === path) return;
    const stats = examine(path);
    // Programs save a file by renaming a new one over it, which would take a mask away.
    if (stats?.isFile() && !over.writable && dirname(path) !== "/") return this.#showAllBut(dirname(path), secret);
    if (stats) this.#layers.set(path, { kind: stats.isDirectory() ? "empty" : "mask" });
    if (stats || !over.writable) this.#relyOn(path);
  }

  #showAllBut(folder: string, secret: readonly string[]): void {
    this.#layers.set(folder, { kind: "empty" });
    const entries = readdirSync(folder, { withFileTypes: true }).sort(
      (a, b) => Number(a.isFile()) - Number(b.isFile()),
    );
    for (const path of entries.slice(0, MAX_SHOWN_ENTRIES).map(({ name }) => join(folder, name))) {
      if (!secret.includes(path) && !this.#layers.has(path)) this.#showAsItIs(path);
    }
  }

  /** A mount point cannot be renamed, but the folders above it can, and the next box would then mount something else. */
  #pinParents(): void {
    for (const [path] of this.layers) {
      const entry = entryOfTmp(path);
      if (entry && !this.#layers.has(entry) && !this.#hostLayerOver(entry)) this.#layers.set(entry, { kind: "empty" });
      const over = this.#hostLayerOver(dirname(path));
      if (!over?.writable) continue;
      for (let parent = dirname(path); parent !== over.path; parent = dirname(parent))
        this.#layers.set(parent, { kind: "show", from: parent, writable: true });
    }
  }
}
