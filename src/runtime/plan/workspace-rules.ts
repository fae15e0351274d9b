// A workspace's `permissions`, as rules of the policy.

import type { FileRule } from "../../policy/rules/compile.js";
import { doubtsAbout } from "../../policy/rules/doubts.js";
import { targetsOf } from "../../policy/rules/targets.js";
import { type WorkspaceRules, workspaceRuleCompiler } from "../../policy/rules/workspace-rules.js";
import { messageOf } from "../../protocol/errors.js";
import { SetupFiles } from "../../workspaces/setup/files.js";
import { type Permission, readPermissions } from "../../workspaces/setup/settings.js";
import { copyAt } from "../copies/host.js";
import { ownFolderAt } from "../own-folders.js";
import type { Settings } from "../settings/types.js";

/** For a thread's own copy, its top stands in for the root. */
export function setupFilesOf(settings: Settings, folder: string): SetupFiles {
  const root = copyAt(settings, folder)?.top ?? (ownFolderAt(settings, folder) ? folder : settings.workspacesRoot);
  return new SetupFiles(folder, { root, hidden: [settings.home, settings.checkpointsPath, settings.tenantsPath] });
}

type Compiled = Permission & { rule: FileRule };

function compiledIn(files: SetupFiles, trusted: boolean): Compiled[] {
  const compile = workspaceRuleCompiler();
  return readPermissions(files, trusted).flatMap((permission) => {
    const { effect, pattern, path, line } = permission;
    try {
      return { ...permission, rule: compile(effect, pattern, `${files.nameOf(path)}:${line}`) };
    } catch (error) {
      files.note("permissions", path, "skipped", `The rule cannot be used: ${messageOf(error)}`, line);
      return [];
    }
  });
}

/** A copy is held to its workspace's rules too: git leaves settings.local.json behind, and its base may be older. */
function permissionsOf(settings: Settings, folder: string, trusted: boolean): Compiled[] {
  const original = copyAt(settings, folder)?.state.workspace;
  return [
    ...compiledIn(setupFilesOf(settings, folder), trusted),
    ...(original === undefined ? [] : compiledIn(setupFilesOf(settings, original), false)),
  ];
}

export function workspaceRulesOf(settings: Settings, folder: string, trusted: boolean): WorkspaceRules {
  const all = permissionsOf(settings, folder, trusted);
  const tighten = all.filter(({ effect }) => effect !== "allow");
  return {
    tighten: tighten.map(({ rule }) => rule),
    loosen: all.flatMap(({ effect, rule }) => (effect === "allow" ? rule : [])),
    files: [...new Set(tighten.map(({ path }) => path))],
  };
}

/** For the engine, which alone can leave a file out of a search of its folder. */
export function deniedReadsOf(settings: Settings, folder: string): string[] {
  const denied = permissionsOf(settings, folder, false).filter(({ effect }) => effect === "deny");
  return denied
    .flatMap(({ pattern }) => targetsOf(pattern))
    .flatMap(({ name, inside }) => (name === "Read" && inside ? `Read(${inside.replace(/^\/(?!\/)/, "./")})` : []));
}

/** Notes in `files` what becomes of the settings, with each rule that does not do what it seems to. */
export function noteDoubts({ tools }: Settings, files: SetupFiles, trusted: boolean): void {
  for (const { pattern, rule, path, line } of compiledIn(files, trusted)) {
    for (const { message } of doubtsAbout({ pattern, tier: rule.verdict.tier }, { tools }))
      files.note("permissions", path, "skipped", message, line);
  }
}
