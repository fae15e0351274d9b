import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, relative, resolve } from "node:path";
import { isInside } from "../util/paths.js";
import { type Finding, finding, type NamedPath, quote } from "./findings.js";
import { couldBeInside, couldContain, couldMatchPath, followSymlinks, segmentsOf } from "./paths.js";
import { CREDENTIAL_PATHS, isAimedAtSecrets } from "./secrets.js";
import type { PolicyContext } from "./types.js";
import { couldMatchName, hasGlob } from "./wildcard.js";

const GIT_HOOKS = /\/\.git\/(modules\/.+\/)?hooks(\/|$)/i;
/** The settings of a repository, a submodule or a worktree, and the file that says where they are. */
const GIT_CONFIG = /\/\.git\/((modules|worktrees)\/.+\/)?(config(\.worktree)?|commondir)$/i;

function isGitHook(path: string): boolean {
  // A bare `*` is not aimed at the hooks.
  const names = (glob: string, name: string): boolean => /[a-z]/.test(glob) && couldMatchName(glob, name);
  const segments = hasGlob(path) ? segmentsOf(path) : [];
  return (
    GIT_HOOKS.test(path) ||
    segments.some((each, index) => names(each, ".git") && names(segments[index + 1] ?? "", "hooks"))
  );
}

const real = (path: string): string => followSymlinks(resolve(path));

/** The folders of a context with symlinks resolved, and what touching a path in them means. Lives for one call. */
export class Places {
  readonly workspace: string;
  readonly cwd: string;
  readonly userHome: string;
  /** What `~` means to the call. */
  readonly shellHome: string;
  readonly home: string | undefined;
  private readonly writable: string[];
  private readonly readable: string[];

  constructor(private readonly context: PolicyContext) {
    this.workspace = real(context.workspace);
    this.cwd = context.cwd ? this.follow(resolve(context.workspace, context.cwd)) : this.workspace;
    this.userHome = real(context.userHome ?? homedir());
    this.shellHome = context.own?.home ?? this.userHome;
    this.home = context.home ? real(context.home) : undefined;
    this.writable = [this.workspace, ...[context.scratchFolder ?? [], context.writableFolders ?? []].flat().map(real)];
    this.readable = [...this.writable, ...(context.readableFolders ?? []).map(real)];
  }

  /** Where an absolute path leads, as the call would find it. */
  follow(path: string): string {
    return followSymlinks(path, this.context.own);
  }

  /** A file tool's path as an absolute one, with `..` and symlinks still in it. */
  absolute(path: string): string {
    if (path === "~" || path.startsWith("~/")) return this.shellHome + path.slice(1);
    return path.startsWith("/") ? path : `${this.cwd}/${path}`;
  }

  isOpenTo(access: "read" | "write", path: string): boolean {
    const own = this.context.own?.accessTo(path);
    return own === "write" || own === access || this.openFolders(access).some((folder) => isInside(folder, path));
  }

  mayList(folder: string): boolean {
    const { own } = this.context;
    return !own?.confined || own.onHost(this.follow(folder)) === real(folder);
  }

  isInOtherWorkspace(path: string): boolean {
    const root = this.context.workspacesRoot;
    return root !== undefined && !this.isOpenTo("read", path) && isInside(real(root), path);
  }

  /** Whether a folder holds Longrein's home, so that going through all of it would reach the home too. */
  holdsHome(folder: string): boolean {
    return this.home !== undefined && couldContain(folder, this.home);
  }

  protectedFileAt(path: string, options: { orBelow: boolean }): string | undefined {
    const reaches = (file: string): boolean => {
      if (isInside(file, path)) return true;
      const isReached = couldMatchPath(options.orBelow ? `${path}/**` : path, file);
      // A place where a settings file could be is protected too, but a glob matches only what is there.
      return isReached && (!hasGlob(path) || existsSync(file));
    };
    return this.context.protectedFiles?.flatMap((file) => [resolve(file), real(file)]).find(reaches);
  }

  /** What is wrong with touching a path, whichever tool does it. */
  concerns(access: "read" | "write", path: string): Finding[] {
    const found: Finding[] = [];
    if (this.isInHome(access, path))
      found.push(finding("longrein-home", `${this.quoted(path)} is in Longrein's home.`));
    if (access === "read") return found;
    if (this.protectedFileAt(path, { orBelow: false })) {
      found.push(finding("protected-file", `${this.quoted(path)} is Longrein's active configuration or policy.`));
    }
    if (isGitHook(path)) {
      found.push(finding("git-hooks", `${this.quoted(path)} is among git's hooks, which run outside the sandbox.`));
    }
    if (GIT_CONFIG.test(path)) {
      found.push(finding("git-settings", `${this.quoted(path)} can make git run programs outside the sandbox.`));
    }
    return found;
  }

  secrets(path: string): Finding[] {
    const isCredentialIn = (home: string): boolean =>
      couldBeInside(path, home) &&
      CREDENTIAL_PATHS.map((each) => join(home, each)).some(
        (each) => couldBeInside(path, each) && !isInside(each, this.workspace),
      );
    const isCredential = !path.endsWith(".pub") && [...new Set([this.userHome, this.shellHome])].some(isCredentialIn);
    return isCredential || isAimedAtSecrets(path)
      ? [finding("secret-file", `${this.quoted(path)} may hold secrets.`)]
      : [];
  }

  named(absolute: string, written: string): NamedPath {
    const nameOf = (path: string): string => (isInside(this.workspace, path) ? relative(this.workspace, path) : path);
    return { absolute, name: nameOf(absolute), asWritten: nameOf(written) };
  }

  /** By the name that the model and its user know. */
  quoted(path: string): string {
    return quote(this.context.own?.asShown?.(path) ?? path);
  }

  private openFolders(access: "read" | "write"): string[] {
    return access === "read" ? this.readable : this.writable;
  }

  private isInHome(access: "read" | "write", path: string): boolean {
    const { home } = this;
    if (home === undefined || !couldBeInside(path, home) || this.context.own?.isAliased?.(path)) return false;
    const isCarvedOut = (folder: string): boolean => folder !== home && isInside(home, folder);
    return !this.openFolders(access).some((folder) => isCarvedOut(folder) && isInside(folder, path));
  }
}
