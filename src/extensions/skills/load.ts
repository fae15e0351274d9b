import { basename, dirname, join, resolve } from "node:path";
import type { SkillDetail, SkillProblem, SkillScope } from "../../protocol/skills.js";
import { Boundary, isFolder } from "../../util/paths.js";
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
  if (workspace !== undefined) {
    const boundary = new Boundary(workspace, hidden);
    layers.push({ root: join(boundary.folder, ".claude", "skills"), scope: "workspace", boundary });
  }
  return layers;
}

/**
 * The skills as they are on disk now, sorted by name; a path alone is the global folder. It never throws: a skill that
 * cannot be read is listed under `problems` and hides no other.
 */
export function loadSkills(sources: SkillSources | string = {}): LoadedSkills {
  const given = typeof sources === "string" ? { globalPath: sources } : sources;
  const byName = new Map<string, Skill>();
  const problems: SkillProblem[] = [];
  if (given.globalPath !== undefined && !isFolder(given.globalPath)) {
    problems.push({ file: given.globalPath, line: 1, severity: "error", message: "There is no such folder." });
  }

  for (const { root, scope, boundary, readOnly } of layersOf(given)) {
    const all = scanSkills(root, boundary);
    const chosen = chooseByName(all);
    for (const found of all) {
      if (!readOnly) problems.push(...found.problems);
      if (!found.skill) continue;
      const { name } = found.skill;
      const winner = chosen.get(name) ?? found;
      if (winner !== found) problems.push(nameTaken(found, winner));
      else byName.set(name, toSkill(found.skill, scope, found.folder));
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
