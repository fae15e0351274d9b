import { randomUUID } from "node:crypto";
import { existsSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { LongreinError } from "../../protocol/errors.js";
import type { SkillScope } from "../../protocol/skills.js";
import { realPathSoFar } from "../../util/paths.js";
import { atEntry, inFolder, makeFolders } from "../../util/pinned.js";
import { removeAt } from "../../util/remove-folder.js";
import { chooseByName, type Layer, layersOf, type Skill, type SkillSources, toSkill } from "./load.js";
import { BUILT_IN_SKILLS_PATH } from "./names.js";
import { type Found, scanSkills } from "./scan.js";

export function layersIn(sources: SkillSources, scope: SkillScope | undefined): Layer[] {
  const wanted = scope ?? (sources.workspace === undefined ? "global" : "workspace");
  const layers = layersOf(sources).filter((layer) => layer.scope === wanted);
  if (layers.length > 0) return layers;
  throw new LongreinError("invalid", "workspace_required", "Name the workspace that the skill belongs to.");
}

export function isBuiltIn({ root, scope, readOnly }: Layer): boolean {
  return readOnly || (scope === "global" && realPathSoFar(root) === realPathSoFar(BUILT_IN_SKILLS_PATH));
}

export function writable(layers: readonly Layer[]): Layer {
  const layer = layers.find((each) => !isBuiltIn(each));
  if (layer) return layer;
  const message = "The built-in skills cannot be changed. Set GLOBAL_SKILLS_PATH to a folder of your own.";
  throw new LongreinError("forbidden", "skill_built_in", message);
}

/** The strongest skill called `name`. One that does not load goes by its folder, so that it can be mended or deleted. */
export function find(layers: readonly Layer[], name: string): { layer: Layer; found: Found } | undefined {
  for (const layer of layers.toReversed()) {
    const all = scanSkills(layer.root, layer.boundary);
    const found =
      chooseByName(all).get(name) ??
      all.find(
        ({ skill, file, folder }) => !skill && file !== folder && folder !== layer.root && basename(folder) === name,
      );
    if (found) return { layer, found };
  }
  return undefined;
}

export function reload(layer: Layer, name: string): Skill {
  const found = find([layer], name)?.found;
  if (found?.skill) return toSkill(found.skill, layer.scope, found.folder);
  throw new LongreinError(
    "conflict",
    "skill_changed",
    `${name} was saved but does not load. Run \`longrein skills check\`.`,
  );
}

/** Where `path` really leads. In a workspace, that must be inside it. */
export function within({ boundary }: Layer, path: string): string {
  return boundary ? boundary.require(path) : realPathSoFar(path);
}

/** Like `within`, but where `path` is itself a link, this is the link and not what it leads to. */
export function unfollowed(layer: Layer, path: string): string {
  return join(within(layer, dirname(path)), basename(path));
}

export function freeFolder(layer: Layer, name: string): string {
  const folder = within(layer, join(layer.root, name));
  if (existsSync(folder)) throw exists(name);
  return folder;
}

export function exists(name: string): LongreinError {
  const message = `There is already a skill or folder named ${name}. Delete it first, or choose another name.`;
  return new LongreinError("conflict", "skill_exists", message);
}

function draftBeside(path: string): string {
  return join(dirname(path), `.longrein-${randomUUID()}`);
}

export function replaceFile(realPath: string, text: string): void {
  atEntry(realPath, (entry) => {
    const draft = draftBeside(entry);
    try {
      writeFileSync(draft, text, { flag: "wx" });
      renameSync(draft, entry);
    } finally {
      rmSync(draft, { force: true });
    }
  });
}

/** Fills a draft and swaps it in, so that no run sees half a skill and a failure keeps the old one. `fill` makes it. */
export async function install(folder: string, fill: (draft: string) => Promise<void>): Promise<void> {
  const [draft, old] = [draftBeside(folder), draftBeside(folder)];
  makeFolders(dirname(folder));
  try {
    await fill(draft);
    inFolder(dirname(folder), (parent) => {
      const at = (path: string): string => join(parent, basename(path));
      if (existsSync(at(folder))) renameSync(at(folder), at(old));
      renameSync(at(draft), at(folder));
    });
  } finally {
    await removeAt(draft);
  }
  await removeAt(old);
}
