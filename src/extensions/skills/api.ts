import { resolve } from "node:path";
import { LongreinError } from "../../protocol/errors.js";
import type { SkillFileQuery, SkillPlace, SkillQuery, SkillUploadQuery } from "../../protocol/library.js";
import type {
  SaveSkillFileRequest,
  SaveSkillRequest,
  SkillDetail,
  SkillFile,
  SkillList,
  SkillSummary,
} from "../../protocol/skills.js";
import { type Actor, requireScope, requireWholeTenant } from "../../runtime/actor.js";
import type { WorkspacesApi } from "../../runtime/api/workspaces.js";
import { agentsOpenTo, pluginsOnDisk } from "../../runtime/plugins/plugins.js";
import type { Settings } from "../../runtime/settings/types.js";
import { pathOnServer } from "../../runtime/tenants/shown-paths.js";
import { isInside, realPathSoFar } from "../../util/paths.js";
import { skillSources } from "./choose.js";
import {
  BUILT_IN_SKILLS_PATH,
  deleteSkill,
  importSkillZip,
  type LoadedSkills,
  readSkillFile,
  type Skill,
  type SkillSources,
  saveSkill,
  saveSkillFile,
  skillVersion,
} from "./index.js";
import { loadWithPlugins } from "./load.js";

declare module "../../runtime/core.js" {
  interface ExtensionApis {
    skills: SkillsApi;
  }
}

/** Global and workspace skills, as one actor may see and change them. */
export class SkillsApi {
  constructor(
    private readonly settings: Settings,
    private readonly actor: Actor,
    private readonly workspaces: WorkspacesApi,
  ) {}

  list(query: SkillQuery): SkillList {
    const { skills, problems } = this.load(query);
    return { items: skills.map(summaryOf), nextCursor: null, problems };
  }

  get(name: string, query: SkillQuery): SkillDetail {
    const skill = this.load(query).skills.find((each) => each.name === name);
    if (skill) return detailOf(skill, this.sources(query));
    throw new LongreinError("not_found", "skill_missing", `There is no skill named ${name}. GET /skills lists them.`);
  }

  async save(name: string, request: SaveSkillRequest, place: SkillPlace): Promise<SkillDetail> {
    const scope = request.scope ?? place.scope;
    this.requireChange({ ...place, scope });
    return detailOf(await saveSkill(this.sources(place), name, { ...request, scope }), this.sources(place));
  }

  async delete(name: string, place: SkillPlace): Promise<void> {
    this.requireChange(place);
    await deleteSkill(this.sources(place), name, place.scope);
  }

  async upload(zip: Uint8Array, query: SkillUploadQuery): Promise<SkillDetail> {
    this.requireChange(query);
    return detailOf(await importSkillZip(this.sources(query), zip, query), this.sources(query));
  }

  /** For mending one that does not load, so it takes the right to change it. */
  readFile(query: SkillFileQuery): SkillFile {
    this.requireChange(query);
    const { settings, actor } = this;
    const file = actor.tenant
      ? resolve(settings.workspacesRoot, pathOnServer(settings, actor.tenant, query.file))
      : query.file;
    const found = readSkillFile(this.sources(query), file);
    this.requireChange({ ...query, scope: found.scope });
    return found;
  }

  async saveFile(query: SkillFileQuery, request: SaveSkillFileRequest): Promise<SkillFile> {
    return saveSkillFile(this.sources(query), this.readFile(query).file, request);
  }

  requireChange({ workingDirectory, scope }: SkillPlace): void {
    requireScope(this.actor, "admin");
    if (scope === "global" || workingDirectory === undefined) requireWholeTenant(this.actor);
    if (this.settings.skills.enabled) return;
    throw new LongreinError("conflict", "skills_disabled", "Skills are off. Unset ENABLE_SKILLS to change them.");
  }

  private load(query: SkillQuery): LoadedSkills {
    requireScope(this.actor, "read");
    const sources = this.sources(query);
    const plugins = pluginsOnDisk(this.settings, agentsOpenTo(this.settings, this.actor));
    return this.settings.skills.enabled ? loadWithPlugins(sources, plugins) : { skills: [], problems: [] };
  }

  private sources({ workingDirectory }: SkillQuery): SkillSources {
    const workspace = workingDirectory && this.workspaces.resolve(workingDirectory);
    return skillSources(this.settings, workspace);
  }
}

function summaryOf({ instructions, folder, ...summary }: Skill): SkillSummary {
  const builtIn = summary.scope === "global" && isInside(realPathSoFar(BUILT_IN_SKILLS_PATH), folder);
  return { ...summary, ...(builtIn && { builtIn }) };
}

function detailOf(skill: Skill, sources: SkillSources): SkillDetail {
  return {
    ...summaryOf(skill),
    instructions: skill.instructions,
    version: skillVersion(sources, skill.name, skill.scope),
  };
}
