import { basename, dirname, resolve } from "node:path";
import { isInside } from "../../util/paths.js";
import { type Action, type Finding, finding, type RuleName } from "../findings.js";
import { MAX_PATH_LENGTH } from "../limits.js";
import { couldContain, segmentsOf } from "../paths.js";
import { couldMatchName, hasGlob } from "../wildcard.js";
import { MISREAD_NAME, surprisesIn } from "./glob-matches.js";
import type { Line } from "./line.js";
import {
  isDevice,
  isHarmlessDevice,
  isSystemFile,
  isTemporary,
  isVitalFolder,
  withoutTrailingStars,
} from "./system-paths.js";
import { isKnown, show, UNKNOWN } from "./text.js";

/** `list` sees names only, and `search` reads a whole folder. The `-tree` uses reach all that is below the path. */
export type Use = "list" | "read" | "search" | "write" | "alter" | "alter-tree" | "delete" | "delete-tree";

/** Collects what one command or redirection does to files. */
export class FileAccess {
  readonly action: Action = { findings: [] };

  /** `subject` begins each reason. */
  constructor(
    protected readonly line: Line,
    private readonly cwd: string,
    protected readonly subject: string,
  ) {}

  report(rule: RuleName, predicate: string): void {
    this.add([finding(rule, `${this.subject} ${predicate}.`)]);
  }

  needsSandbox(predicate: string): void {
    this.add([this.line.needsSandbox(`${this.subject} ${predicate}.`)]);
  }

  unresolved(predicate = "depends on text that is not known in advance"): void {
    this.add([this.line.needsSandbox(`${this.subject} ${predicate}.`, "unresolved-command")]);
  }

  /** Where a path leads. A path whose start is unknown stays as it is. */
  locate(path: string): string {
    const absolute = this.absolute(path);
    return absolute.startsWith("/") && absolute.length <= MAX_PATH_LENGTH ? this.line.follow(absolute) : absolute;
  }

  contentOf(path: string): string {
    return this.line.files.get(this.locate(path)) ?? UNKNOWN;
  }

  store(path: string, content: string): void {
    this.line.spend(0, content.length);
    if (!isHarmlessDevice(path)) this.line.files.set(this.locate(path), content);
  }

  touch(use: Use, path: string): void {
    if (path === "" || path.length > MAX_PATH_LENGTH) return;
    const target = this.locate(path);
    const written = target.startsWith("/") ? resolve(this.absolute(path)) : target;
    if (isHarmlessDevice(target) && (use === "write" || use === "read" || use === "search")) return;
    this.recordPath(target, written);
    if (!isKnown(target)) this.unresolved();

    if (use === "list" || use === "read" || use === "search") {
      this.checkRead(use, target, written);
    } else if (use.startsWith("delete") && !/\/\.?$/.test(path) && target.startsWith("/")) {
      // Removing a symlink removes the link, not what it points to.
      this.checkChange(use, resolve(this.locate(dirname(path)), basename(path)), written);
    } else {
      this.checkChange(use, target, written);
    }
  }

  /** For a program that may write at a path: reports only what is protected there. */
  mayChange(path: string): void {
    if (path.length <= MAX_PATH_LENGTH) this.add(this.line.places.concerns("write", this.locate(path)));
  }

  private checkRead(use: "list" | "read" | "search", target: string, written: string): void {
    const { places, sandboxed } = this.line;
    this.add(places.concerns("read", target));
    if (use !== "list") this.add([...places.secrets(target), ...(written === target ? [] : places.secrets(written))]);
    if (/^\/dev\/(tcp|udp)\//.test(target)) this.report("send-data", "opens a network connection");
    if (use === "search" && !places.isOpenTo("read", target) && isInside(target, places.userHome)) {
      this.report("secret-file", "would go through the user's credentials");
    }
    if (sandboxed) return;
    if (!places.isOpenTo("read", target)) this.needsSandbox(`reads ${show(target)}, outside the workspace`);
    else if (use === "search" && places.holdsHome(target)) this.needsSandbox("would go through Longrein's home");
    else if (hasGlob(target)) this.checkGlob(use, target);
  }

  private checkGlob(use: "list" | "read" | "search", glob: string): void {
    this.line.spend(200);
    // Older shells let `.*` match `..`.
    const surprises = segmentsOf(glob).some((segment) => couldMatchName(segment, ".."))
      ? undefined
      : surprisesIn(glob, (folder) => this.line.places.mayList(folder));
    if (!surprises) this.unresolved("has a glob whose matches could not all be checked");
    for (const path of surprises ?? []) {
      if (MISREAD_NAME.test(basename(path))) this.unresolved(`has a glob that matches ${show(basename(path))}`);
      const target = this.line.follow(path);
      if (!hasGlob(target) || !this.line.places.isOpenTo("read", target)) this.checkRead(use, target, path);
      else this.unresolved("has a glob that goes through a symlink");
    }
  }

  private checkChange(use: Use, target: string, written: string): void {
    const { places } = this.line;
    const wholeTree = use.endsWith("-tree");
    const deletes = use.startsWith("delete");
    if (
      use !== "write" &&
      [target, written].some((path) => path.startsWith("/") && isVitalFolder(path, wholeTree, places))
    ) {
      const verb = deletes ? "would wipe" : "would change who may use";
      this.report(deletes || wholeTree ? "wipe-system" : "system-change", `${verb} ${show(written)}`);
    }
    if (isDevice(target) || (deletes && isHarmlessDevice(target))) {
      this.report("device-write", `writes to the device ${show(target)}`);
    }
    this.add([target, written].flatMap((path) => places.concerns("write", path)));
    if (use === "write" || (deletes && !hasGlob(target))) this.add(places.secrets(target));
    if (wholeTree && target.startsWith("/")) this.checkBelow(target, deletes);
    if (
      deletes &&
      (places.isOpenTo("write", target) || !isTemporary(target)) &&
      /\/\.git(\/(objects|refs|logs)(\/.*)?)?$/.test(withoutTrailingStars(target))
    ) {
      this.report("discard-history", "deletes a repository's history");
    }
    if (this.isFarReaching(use, target)) {
      this.report(
        "change-outside-workspace",
        `${deletes ? "deletes" : "changes"} ${show(target)}, which may be outside the workspace`,
      );
    }
    this.needsSandbox(`${deletes ? "deletes" : "changes"} ${show(target)}`);
  }

  private checkBelow(folder: string, deletes: boolean): void {
    const { places } = this.line;
    if (places.holdsHome(folder)) this.report("longrein-home", "would reach Longrein's home");
    if (!deletes) return;
    const file = places.protectedFileAt(folder, { orBelow: true });
    if (file) this.report("protected-file", `would remove ${show(file)}, Longrein's active configuration or policy`);
    if (couldContain(folder, places.workspace)) this.report("destroy-data", "removes the whole workspace");
  }

  /** The sandbox stops these as well, but an attempt is worth a person's eye. */
  private isFarReaching(use: Use, target: string): boolean {
    const { places } = this.line;
    // `rm -rf "$DIR"/*` starts at the root when the variable is empty.
    if (!target.startsWith("/")) return use === "delete-tree" && /^[^/]\/\*?$/.test(target);
    if (places.isOpenTo("write", target)) return false;
    if (places.isInOtherWorkspace(target)) return true;
    if (isInside(places.userHome, target) && places.userHome !== "/") return true;
    return isSystemFile(target) || (use.endsWith("-tree") && !isTemporary(target));
  }

  private absolute(path: string): string {
    return path.startsWith("/") || !isKnown(path.slice(0, 1)) ? path : `${this.cwd}/${path}`;
  }

  private recordPath(target: string, written: string): void {
    this.action.paths ??= [];
    this.action.paths.push(this.line.places.named(target, written));
  }

  /** One finding for each rule is enough to decide and to explain. */
  private add(found: readonly Finding[]): void {
    const { findings } = this.action;
    for (const each of found) if (!findings.some(({ rule }) => rule === each.rule)) findings.push(each);
  }
}
