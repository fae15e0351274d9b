import { join } from "node:path";
import type { Settings } from "../../runtime/settings/types.js";
import type { SetupFiles } from "../../workspaces/setup/files.js";
import { Plugin } from "../../workspaces/setup/plugins/plugin.js";
import { layerIn, layersOfPlugin, loadLayers } from "./load.js";
import { SKILL_FILE } from "./scan.js";

/** Notes the skills of a workspace or a plugin in its report. */
export function surveySkills(
  { skills: { enabled }, home, checkpointsPath }: Settings,
  place: SetupFiles | Plugin,
): void {
  const files = place instanceof Plugin ? place.files : place;
  const layers = place instanceof Plugin ? layersOfPlugin(place) : [layerIn(files.workspace, [home, checkpointsPath])];
  const { skills, problems } = loadLayers(layers);
  for (const { name, folder, allowedTools } of skills) {
    const detail = enabled ? name : "Skills are off (ENABLE_SKILLS=false).";
    files.note("skill", join(folder, SKILL_FILE), enabled ? "on_demand" : "skipped", detail);
    if (allowedTools.length > 0)
      files.note(
        "skill",
        join(folder, SKILL_FILE),
        "skipped",
        "allowed-tools grants nothing: the policy judges each call.",
      );
  }
  for (const { file, line, message } of problems) files.note("skill", file, "skipped", message, line);
}
