import { resolve } from "node:path";
import { LongreinError } from "../../protocol/errors.js";
import type { SkillProblem } from "../../protocol/skills.js";
import { MAX_YAML_VALUE_LENGTH, splitDocument } from "../../util/front-matter.js";
import { isFolder } from "../../util/paths.js";
import { parseYaml } from "../../util/yaml-syntax.js";
import { type ParsedSkill, PORTABLE_DESCRIPTION_LENGTH } from "./parse.js";
import { readSkillText, scanSkills } from "./scan.js";

export interface SkillReport {
  /** Of the SKILL.md. */
  path: string;
  /** Whether the skill loads. It may still have warnings. */
  ok: boolean;
  name: string | null;
  description: string | null;
  problems: SkillProblem[];
}

/** Reports on every skill at or under `folder`, and adds warnings about what stricter tools would refuse. */
export function checkSkills(folder: string): SkillReport[] {
  if (!isFolder(folder)) {
    throw new LongreinError("not_found", "folder_missing", `${folder} is not a folder. Name one that holds skills.`);
  }
  return scanSkills(resolve(folder)).map(({ file, skill, problems }) => ({
    path: file,
    ok: skill !== undefined,
    name: skill?.name ?? null,
    description: skill?.description ?? null,
    problems: skill ? [...problems, ...advice(file, skill)] : problems,
  }));
}

function advice(file: string, { name, description, instructions }: ParsedSkill): SkillProblem[] {
  const problems: SkillProblem[] = [];
  const warn = (line: number, message: string): void =>
    void problems.push({ file, line, severity: "warning", message });
  const text = readSkillText(file);

  for (const { key, line, source } of splitDocument(text).entries ?? []) {
    const fault = firstFaultyLine(source);
    if (fault) warn(line + fault - 1, "This is not valid YAML, and other tools may refuse it. Quote the value.");
    if (key === "name" && !(name.length <= 64 && /^[a-z0-9]+(?:-[a-z0-9]+)*$/.test(name))) {
      warn(line, "Other tools may need a name of at most 64 lower-case letters, digits and single hyphens.");
    }
    if (key === "description" && description.length > PORTABLE_DESCRIPTION_LENGTH) {
      warn(line, `Other tools may refuse a description of over ${PORTABLE_DESCRIPTION_LENGTH} characters.`);
    }
  }
  if (instructions === "") warn(1, "The skill has no instructions.");
  return problems;
}

function firstFaultyLine(source: string): number | undefined {
  return source.length > MAX_YAML_VALUE_LENGTH ? undefined : parseYaml(source, { uniqueKeys: true }).fault?.line;
}
