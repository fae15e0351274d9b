import { lstatSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { findNodeAtLocation, type Node, type ParseError, parse, parseTree, printParseErrorCode } from "jsonc-parser";
import { codeOf, isRecord } from "../../protocol/errors.js";
import { openRegularFile, readStart } from "../../util/paths.js";
import { decodeText } from "../../util/text.js";
import { isMountPoint } from "../sandbox-litter.js";
import { isThere, MAX_SETUP_FILE_BYTES, type SetupFiles } from "./files.js";

export const MCP_FILE = ".mcp.json";
const SHARED_FILE = ".claude/settings.json";
export const LOCAL_FILE = ".claude/settings.local.json";
export const SETTINGS_FILES = [SHARED_FILE, LOCAL_FILE, MCP_FILE];
const EXCLUSIONS = "claudeMdExcludes";
export const NEEDS_TRUST = "It counts only in a workspace that is listed under trustedWorkspaces.";

const EFFECTS = ["deny", "ask", "allow"] as const;

/** An entry of `permissions`, as it was written. */
export interface Permission {
  effect: (typeof EFFECTS)[number];
  pattern: string;
  path: string;
  line: number;
}

/** The entries that count: `allow` only where the workspace is trusted. A file with a slip gives what can be made out. */
export function readPermissions(files: SetupFiles, trusted: boolean): Permission[] {
  // Claude Code keeps a repository's local settings at its top, for every folder in it.
  const [top = files.workspace] = files.levels;
  const local = join(top, LOCAL_FILE);
  const ofTop = top !== files.workspace && isThere(local) ? [local] : [];
  const above = ofTop.flatMap((path) => files.attempt("settings", path, () => permissionsIn(files, path, false)) ?? []);
  const own = untrustedSettings(files.workspace).flatMap((name) => {
    const path = join(files.workspace, name);
    if (name !== MCP_FILE) return files.attempt("settings", path, () => permissionsIn(files, path, trusted)) ?? [];
    files.note("settings", path, trusted ? "used" : "skipped", `MCP servers. ${trusted ? "" : NEEDS_TRUST}`.trim());
    return [];
  });
  return [...above, ...own];
}

/** The patterns of the instruction files that the workspace's settings leave out. Its faults are noted with its permissions. */
export function readExclusions(files: SetupFiles): string[] {
  return [SHARED_FILE, LOCAL_FILE].flatMap((name) => {
    try {
      const settings: unknown = parse(files.text(join(files.workspace, name)));
      return isRecord(settings) ? [settings[EXCLUSIONS]].flat().filter((each) => typeof each === "string") : [];
    } catch {
      return [];
    }
  });
}

function permissionsIn(files: SetupFiles, path: string, trusted: boolean): Permission[] {
  const text = files.text(path);
  const lineOf = lineFinder(text);
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  for (const slip of errors.slice(0, 1)) {
    const detail = `This is not valid JSON (${printParseErrorCode(slip.error)}), so rules after it may be missed.`;
    files.note("settings", path, "skipped", detail, lineOf(slip));
  }
  if (!tree) return [];

  const permissions = findNodeAtLocation(tree, ["permissions"]);
  for (const key of keysOf(tree).filter(({ value }) => !["permissions", "$schema", EXCLUSIONS].includes(value))) {
    const detail = trusted ? `${key.value} is given to the engine.` : `${key.value}: ${NEEDS_TRUST}`;
    files.note("settings", path, trusted ? "used" : "skipped", detail, lineOf(key));
  }
  for (const key of keysOf(permissions).filter(({ value }) => !EFFECTS.includes(value)))
    files.note("permissions", path, "skipped", `${key.value} has no effect: the policy decides.`, lineOf(key));

  return EFFECTS.flatMap((effect) => {
    const list = findNodeAtLocation(tree, ["permissions", effect]);
    const entries = (list?.type === "array" ? list.children : list && [list]) ?? [];
    if (!list || entries.length === 0) return [];
    const counts = trusted || effect !== "allow";
    const detail = `${effect}: ${entries.length} ${entries.length === 1 ? "rule" : "rules"}. ${counts ? "" : NEEDS_TRUST}`;
    files.note("permissions", path, counts ? "used" : "skipped", detail.trim(), lineOf(list));
    return (counts ? entries : []).flatMap((entry) => {
      if (entry.type === "string") return { effect, pattern: String(entry.value), path, line: lineOf(entry) };
      files.note("permissions", path, "skipped", 'A rule must be text, such as "Bash(git push *)".', lineOf(entry));
      return [];
    });
  });
}

function keysOf(object: Node | undefined): Node[] {
  return object?.type === "object" ? (object.children ?? []).flatMap(({ children }) => children?.[0] ?? []) : [];
}

export function lineFinder(text: string): (place: { offset: number }) => number {
  const lines = new Uint32Array(text.length + 1).fill(1, 0, 1);
  for (let at = 0; at < text.length; at++) lines[at + 1] = (lines[at] ?? 1) + Number(text[at] === "\n");
  return ({ offset }) => lines[offset] ?? 1;
}

/** Those of the workspace's files that could start programs, and so count only where the operator trusts it. */
export function untrustedSettings(workspace: string): string[] {
  return SETTINGS_FILES.filter((path) => {
    try {
      return !isMountPoint(path, lstatSync(join(workspace, path)));
    } catch {
      return false;
    }
  });
}

/** Whether the workspace's settings, or a plugin that they name, could have a hook that sees tool calls. */
export function mayHookTools(workspace: string): boolean {
  return SETTINGS_FILES.some((file) => {
    try {
      const opened = openRegularFile(realpathSync(join(workspace, file)));
      return (
        /PreToolUse|enabledPlugins/.test(decodeText(readStart(opened, MAX_SETUP_FILE_BYTES))) ||
        opened.size > MAX_SETUP_FILE_BYTES
      );
    } catch (error) {
      return codeOf(error) !== "ENOENT";
    }
  });
}
