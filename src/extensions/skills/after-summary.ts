import type { Said } from "../../engine/transcript.js";
import type { Skill } from "./index.js";
import { SKILL_TOOL, skillNameIn } from "./names.js";
import { skillText, skillToFollow } from "./tool.js";

/** For all skills together, so that they cannot fill the room that a summary has made. */
const MAX_KEPT_LENGTH = 50_000;
const FOLLOWED = /^Follow this skill\.\n# Skill: (.+)\n/;

export function followNote(skill: Skill): string {
  return `Follow this skill.\n${skillToFollow(skill)}`;
}

function loadedBy(said: Said): { name: string | undefined; args?: unknown } {
  if ("note" in said) return { name: FOLLOWED.exec(said.note)?.[1] };
  return { name: said.toolName === SKILL_TOOL ? skillNameIn(said.input) : undefined, args: said.input.args };
}

/** The skills that the conversation has loaded, as they are now, the latest first. One that does not fit is only named. */
export function skillsAfterSummary(available: readonly Skill[], history: readonly Said[]): string[] {
  const unseen = new Map(available.map((skill) => [skill.name, skill]));
  let room = MAX_KEPT_LENGTH;
  return history.toReversed().flatMap((said) => {
    const { name = "", args } = loadedBy(said);
    const skill = unseen.get(name);
    if (!skill) return [];
    unseen.delete(name);
    const text = skillText(skill, args);
    if (text.length > room)
      return `The skill ${name} was loaded earlier and still holds. Before you rely on it, read it again in ${skill.folder}.`;
    room -= text.length;
    return `This skill was loaded earlier and still holds.\n${text}`;
  });
}
