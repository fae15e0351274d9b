import { join } from "node:path";
import { HARMLESS } from "../../policy/tools.js";
import { requireFolder } from "../../runtime/settings/source.js";
import type { Extension } from "../extension.js";
import { BUILT_IN_SKILLS_PATH, SKILL_TOOL, skillNameIn } from "./names.js";

declare module "../../runtime/settings/types.js" {
  interface ExtensionSettings {
    skills: { enabled: boolean; globalPath: string | undefined };
  }
}

export const skills: Extension = {
  tools: [
    {
      name: SKILL_TOOL,
      runsIn: "runtime",
      changesFiles: false,
      offered: "default",
      rule: HARMLESS,
      subjectOf: skillNameIn,
    },
  ],
  settings({ home, flag, path }) {
    const globalPath = path("GLOBAL_SKILLS_PATH");
    const enabled = flag("ENABLE_SKILLS") ?? true;
    if (enabled && globalPath) requireFolder("GLOBAL_SKILLS_PATH", globalPath);
    // Whole folders, since a box outlasts changes to the skills in them.
    const shownFolders = enabled ? [globalPath ?? BUILT_IN_SKILLS_PATH, join(home, "skills")] : [];
    return {
      skills: { enabled, globalPath },
      shownFolders,
      surveys: [async (...what) => (await import("./survey.js")).surveySkills(...what)],
    };
  },
  open: async (context) => (await import("./open.js")).openSkills(context),
  serve: () => import("./routes.js"),
  commands: new URL("./commands.js", import.meta.url),
};
