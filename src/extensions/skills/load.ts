import { basename, dirname, join, resolve } from "node:path";
import type { SkillDetail, SkillProblem, SkillScope } from "../../protocol/skills.js";
import { Boundary, isFolder } from "../../util/paths.js";
import { type Plugin, withPluginRoot } from "../../workspaces/setup/plugins/plugin.js";
import { BUILT_IN_SKILLS_PATH } from "./names.js";
import type { ParsedSkill } from "./parse.js";
import { type Found, scanSkills } from "./scan.js";

export interface Skill extends SkillDetail {
  /** The real path of the folder that holds the skill's other files. */
  folder: string;
}

export interface LoadedSkills {
  skills: Skill[];
  problems: SkillProblem[];
}

export interface SkillSources {
  /** The folder of global skills. By default, the built-in ones. */
  globalPath?: string | undefined;
  /** More global skills, which replace those of the same name. Changes to built-in skills are saved here. */
  customPath?: string | undefined;
  /** The skills at `globalPath` are then as unchangeable as built-in ones, and no link may leave `customPath`. */
  isTenants?: boolean | undefined;
  /** A workspace, whose `.claude/skills` replace global ones of the same name. */
  workspace?: string | undefined;
  /** Folders that the workspace's skills may not reach into, such as Longrein's home. */
  hidden?: readonly string[] | undefined;
}

/** One folder of skills. */
export interface Layer {
  root: string;
  scope: SkillScope;
  boundary?: Boundary;
  readOnly?: boolean;
  plugin?: Pick<Plugin, "name" | "folder">;
}

/** From the weakest to the strongest. */
export function layersOf({ globalPath, customPath, isTenants, workspace, hidden }: SkillSources): Layer[] {
  const layers: Layer[] = [{ root: resolve(globalPath ?? BUILT_IN_SKILLS_PATH), scope: "global", readOnly: isTenants }];
  if (customPath !== undefined)
    layers.push({
      root: resolve(customPath),
      scope: "global",
      ...(isTenants && { boundary: new Boundary(customPath) }),
    });
  return workspace === undefined ? layers : [...layers, layerIn(workspace, hidden)];
}

export function layerIn(workspace: string, hidden: readonly string[] | undefined): Layer {
  const boundary = new Boundary(workspace, hidden);
  return { root: join(boundary.folder, ".claude", "skills"), scope: "workspace", boundary };
}

export function layersOfPlugin(plugin: Plugin): Layer[] {
  const boundary = new Boundary(plugin.folder);
  return plugin.skillFolders().map((root) => ({ root, scope: "global", boundary, plugin }));
}

/**
 * The skills as they are on disk now, sorted by name; a path alone is the global folder. It never throws: a skill that
 * cannot be read is listed under `problems` and hides no other.
 */
export function loadSkills(sources: SkillSources | string = {}): LoadedSkills {
  return loadWithPlugins(typeof sources === "string" ? { globalPath: sources } : sources, []);
}

/** Those of plugins are named `PLUGIN:SKILL`, and are the weakest. */
export function loadWithPlugins(sources: SkillSources, plugins: readonly Plugin[]): LoadedSkills {
  // Their faults are for the report: nobody can mend them here.
  const ofPlugins = plugins.flatMap(layersOfPlugin).map((layer) => ({ ...layer, readOnly: true }));
  const loaded = loadLayers([...ofPlugins, ...layersOf(sources)]);
  if (sources.globalPath !== undefined && !isFolder(sources.globalPath)) {
    loaded.problems.unshift({
      file: sources.globalPath,
      line: 1,
      severity: "error",
      message: "There is no such folder.",
    });
  }
  return loaded;
}

export function loadLayers(layers: readonly Layer[]): LoadedSkills {
  const byName = new Map<string, Skill>();
  const problems: SkillProblem[] = [];
  for (const { root, scope, boundary, readOnly, plugin } of layers) {
    const all = scanSkills(root, boundary);
    const chosen = chooseByName(all);
    for (const found of all) {
      if (!readOnly) problems.push(...found.problems);
      if (!found.skill) continue;
      const { name } = found.skill;
      const winner = chosen.get(name) ?? found;
      const own = toSkill(found.skill, scope, found.folder);
      const skill = plugin ? ofPlugin(own, plugin) : own;
      if (winner !== found) problems.push(nameTaken(found, winner));
      else byName.set(skill.name, skill);
    }
  }
  return { skills: [...byName.values()].sort((a, b) => (a.name < b.name ? -1 : 1)), problems };
}

/** Where skills share a name, as after copying a folder, the one whose folder has that name wins; else the first. */
export function chooseByName(all: readonly Found[]): Map<string, Found> {
  const chosen = new Map<string, Found>();
  for (const found of all) {
    const name = found.skill?.name;
    if (name !== undefined && (!chosen.has(name) || basename(dirname(found.file)) === name)) chosen.set(name, found);
  }
  return chosen;
}

function ofPlugin(skill: Skill, { name, folder }: NonNullable<Layer["plugin"]>): Skill {
  return {
    ...skill,
    name: `${name}:${skill.name}`,
    plugin: name,
    instructions: withPluginRoot(skill.instructions, folder),
  };
}

function nameTaken({ file }: Found, winner: Found): SkillProblem {
  return {
    file,
    line: 1,
    severity: "error",
    message: `${winner.file} has the same name and is used instead. Rename one.`,
  };
}

export function toSkill(parsed: ParsedSkill, scope: SkillScope, folder: string): Skill {
  const { warnings, allowedTools, ...skill } = parsed;
  return { ...skill, scope, allowedTools: [...allowedTools], folder };
}
