import { join, relative } from "node:path";
import { isRecord } from "../../protocol/errors.js";
import { OWN_PATHS } from "../../protocol/own-folder.js";
import type { Context } from "../../runtime/context.js";
import { ownFolderAt } from "../../runtime/own-folders.js";
import { settingsOf } from "../../runtime/tenants/root.js";
import { isInside } from "../../util/paths.js";
import type { OpenExtension } from "../extension.js";
import { followNote, skillsAfterSummary } from "./after-summary.js";
import { SkillsApi } from "./api.js";
import { chooseSkills, skillsOf } from "./choose.js";
import type { Skill } from "./load.js";
import { SKILL_TOOL } from "./names.js";
import { skillActivated, skillAskedFor, skillCalls, skillListing, skillTool } from "./tool.js";

export function openSkills({ settings, sandbox }: Context): OpenExtension {
  /** In a box, a thread's own folder has a fixed name. */
  const asSeenIn = (workspace: string, skill: Skill): Skill =>
    sandbox.boxPrograms && ownFolderAt(settings, workspace) && isInside(workspace, skill.folder)
      ? { ...skill, folder: join(OWN_PATHS.workspace, relative(workspace, skill.folder)) }
      : skill;
  return {
    api: (actor, { workspaces }) => ({ skills: new SkillsApi(settingsOf(settings, actor.tenant), actor, workspaces) }),
    check({ agent, workspace, tenant, request }) {
      if (!request.skills?.length && !request.followSkills?.length) return;
      chooseSkills(
        chooseSkills(skillsOf(settingsOf(settings, tenant), agent, workspace), request.skills),
        request.followSkills,
      );
    },
    readableFolders: (agent, workspace, tenant) =>
      skillsOf(settingsOf(settings, tenant), agent, workspace).map(({ folder }) => folder),
    contribute({ agent, workspace, tenant, request }, listsTool) {
      const found = skillsOf(settingsOf(settings, tenant), agent, workspace);
      const available = found.map((skill) => asSeenIn(workspace, skill));
      const skills = chooseSkills(available, request.skills);
      const listed = available.filter(({ disableModelInvocation }) => !disableModelInvocation);
      const loadable = listed.filter((skill) => skills.includes(skill));
      const others = listed.filter((skill) => !skills.includes(skill));
      const followed = request.followSkills?.length ? request.followSkills : request.skills;
      const named = followed?.length ? chooseSkills(skills, followed) : [];
      // Also while there is no skill: one may be added, and the tools must then stay as they are.
      const offered = listsTool(SKILL_TOOL) && settings.skills.enabled && agent.skills?.length !== 0;
      const only = `This run may load only these skills: ${loadable.map(({ name }) => name).join(", ") || "none"}.`;
      return {
        ...(offered && {
          tools: [skillTool(loadable)],
          topics: listed.length > 0 ? { Skills: skillListing(listed) } : {},
          runTopics: others.length > 0 ? { "Skills that you may use": only } : {},
        }),
        refusalOf: ({ tool, input }) =>
          tool === SKILL_TOOL && isRecord(input) && skillAskedFor(others, input) ? only : undefined,
        readableFolders: chooseSkills(found, request.skills).map(({ folder }) => folder),
        opening: {
          skills: (named.length > 0 ? named : loadable).map(({ name }) => name),
          events: named.map((skill) => skillActivated(skill)),
          notes: named.map(followNote),
        },
        notesAfterSummary: (history) => skillsAfterSummary(available, history),
        firstCalls: named.flatMap((skill) => skillCalls(skill)),
        callsAfter({ toolName, input }) {
          const skill = toolName === SKILL_TOOL ? skillAskedFor(loadable, input) : undefined;
          return skill ? skillCalls(skill, input.args) : [];
        },
        eventsAfter({ toolName, input, parentToolId }) {
          const skill = toolName === SKILL_TOOL ? skillAskedFor(skills, input) : undefined;
          return skill ? [skillActivated(skill, parentToolId)] : [];
        },
      };
    },
  };
}
