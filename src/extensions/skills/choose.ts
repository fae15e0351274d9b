import { join } from "node:path";
import { LongreinError } from "../../protocol/errors.js";
import { pluginsOnDisk } from "../../runtime/plugins/plugins.js";
import type { Agent, Settings } from "../../runtime/settings/types.js";
import { loadWithPlugins, type Skill, type SkillSources } from "./load.js";

export function skillSources(
  { skills, home, checkpointsPath, tenantsPath, tenant }: Settings,
  workspace?: string,
): SkillSources {
  return {
    globalPath: skills.globalPath,
    customPath: join(tenant?.folder ?? home, "skills"),
    isTenants: tenant !== undefined,
    workspace,
    hidden: [home, checkpointsPath, tenantsPath],
  };
}

export function skillsOf(settings: Settings, agent: Agent, workspace: string): Skill[] {
  if (!settings.skills.enabled) return [];
  const loaded = loadWithPlugins(skillSources(settings, workspace), pluginsOnDisk(settings, [agent]));
  return loaded.skills.filter(({ name }) => agent.skills?.includes(name) ?? true);
}

/** The skills of a run: those that it names, or else all that its agent may use. */
export function chooseSkills(available: readonly Skill[], names: readonly string[] | undefined): Skill[] {
  if (!names?.length) return [...available];
  const known = available.map(({ name }) => name);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown === undefined) return available.filter(({ name }) => names.includes(name));
  const advice = known.length > 0 ? `Choose from: ${known.join(", ")}.` : "This agent has none.";
  throw new LongreinError("invalid", "unknown_skill", `There is no skill "${unknown}". ${advice}`, {
    details: { known },
  });
}
