import { createHash } from "node:crypto";
import { basename, dirname } from "node:path";
import { LongreinError, messageOf } from "../../protocol/errors.js";
import { MAX_SKILL_BYTES, type SaveSkillRequest, type SkillFile, type SkillScope } from "../../protocol/skills.js";
import { DocumentFault } from "../../util/front-matter.js";
import { find, isBuiltIn, layersIn, replaceFile, within } from "./folders.js";
import { type Layer, layersOf, type SkillSources } from "./load.js";
import { parseSkill, skillText } from "./parse.js";
import { readSkillText, scanSkills } from "./scan.js";

function versionOf(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 32);
}

function changedMeanwhile(name: string): LongreinError {
  const message = `${name} has been changed or deleted since it was read. Read it again before you save it.`;
  return new LongreinError("conflict", "skill_stale", message);
}

/** Undefined where the scope has no skill of that name that loads. */
export function skillVersion(sources: SkillSources, name: string, scope: SkillScope | undefined): string | undefined {
  const present = find(layersIn(sources, scope), name);
  return present?.found.skill && versionOf(readSkillText(present.found.file, present.layer.boundary));
}

/** Refuses a save that would overwrite what its author has not seen. */
export function requireUnchanged(
  sources: SkillSources,
  name: string,
  { scope, ifVersion, ifAbsent }: SaveSkillRequest,
): void {
  if (ifVersion !== undefined && skillVersion(sources, name, scope) !== ifVersion) throw changedMeanwhile(name);
  const present = ifAbsent && find(layersIn(sources, scope), name);
  if (!present) return;
  const which = present.found.skill ? "A skill" : "A skill that does not load";
  throw new LongreinError(
    "conflict",
    "skill_exists",
    `${which} is named ${name} already. Edit it, or choose another name.`,
  );
}

/** Only a file that the search for skills found can be opened, whatever path is given. */
function open(sources: SkillSources, file: string): { layer: Layer; text: string } {
  const layer = layersOf(sources).findLast(
    ({ root, boundary, readOnly }) => !readOnly && scanSkills(root, boundary).some((found) => found.file === file),
  );
  if (!layer || basename(file).toLowerCase() !== "skill.md") {
    throw new LongreinError("not_found", "skill_missing", `${file} is not the file of a skill.`);
  }
  try {
    return { layer, text: readSkillText(file, layer.boundary) };
  } catch (cause) {
    throw new LongreinError("invalid", "skill_unreadable", `It cannot be edited here. ${messageOf(cause)}`, { cause });
  }
}

/** A SKILL.md as it is written, whether or not it loads. */
export function readSkillFile(sources: SkillSources, file: string): SkillFile {
  const { layer, text } = open(sources, file);
  return { file, scope: layer.scope, text, version: versionOf(text) };
}

/** Replaces a SKILL.md with a text that loads. */
export async function saveSkillFile(
  sources: SkillSources,
  file: string,
  { text, ifVersion }: { text: string; ifVersion?: string },
): Promise<SkillFile> {
  const present = open(sources, file);
  const folderName = basename(dirname(file));
  if (isBuiltIn(present.layer)) {
    throw new LongreinError("forbidden", "skill_built_in", "A built-in skill's own file cannot be changed.");
  }
  if (ifVersion !== undefined && ifVersion !== versionOf(present.text)) throw changedMeanwhile(folderName);
  const bytes = Buffer.from(text);
  if (bytes.length > MAX_SKILL_BYTES) {
    throw new LongreinError("too_large", "skill_too_large", `A SKILL.md may have at most ${MAX_SKILL_BYTES} bytes.`);
  }
  try {
    parseSkill(skillText(bytes), folderName);
  } catch (error) {
    if (!(error instanceof DocumentFault)) throw error;
    throw new LongreinError("invalid", "skill_invalid", `Line ${error.line}: ${error.message}`);
  }
  await replaceFile(within(present.layer, file), text);
  return readSkillFile(sources, file);
}
