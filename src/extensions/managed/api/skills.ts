import { buffer } from "node:stream/consumers";
import type { BetaDeletedSkill, BetaSkill } from "@anthropic-ai/sdk/resources/beta/skills/skills";
import type { BetaDeletedSkillVersion, BetaSkillVersion } from "@anthropic-ai/sdk/resources/beta/skills/versions";
import type { Page } from "../../../protocol/paging.js";
import { requireScope, requireWholeTenant } from "../../../runtime/actor.js";
import { LATEST } from "../agent-spec.js";
import { invalid, missing } from "../ids.js";
import { packSkill } from "../skill-archive.js";
import { type Upload, Uploads } from "../store/uploads.js";
import type { Caller } from "./caller.js";

function showVersion({ id, parent_id, details, created_at }: Upload<"skillver">): BetaSkillVersion {
  return { id, type: "skill_version", skill_id: parent_id ?? "", created_at, ...details };
}

/** Uploaded skills. They shape what agents do, so changing them needs what changing an agent does. */
export class Skills {
  readonly #skills: Uploads<"skill">;
  readonly #versions: Uploads<"skillver">;

  constructor(private readonly caller: Caller) {
    this.#skills = new Uploads(caller.context.store.db, "skill", caller.actor);
    this.#versions = new Uploads(caller.context.store.db, "skillver", caller.actor);
  }

  async create(files: readonly File[], displayName: string | undefined): Promise<BetaSkill> {
    this.#requireAdmin();
    const { details, zip } = await packSkill(files);
    const skill = await this.#skills.add({ displayName: displayName ?? details.name }, Buffer.alloc(0));
    await this.#versions.add(details, zip, { parentId: skill.id }).catch(async (error: unknown) => {
      await this.#skills.delete(skill);
      throw error;
    });
    return this.get(skill.id);
  }

  async get(id: string): Promise<BetaSkill> {
    const shown = await this.#show(await this.#find(id));
    if (!shown) throw missing("skill", id);
    return shown;
  }

  async list(query: { limit: number; page?: string; source?: string }): Promise<Page<BetaSkill>> {
    requireScope(this.caller.actor, "read");
    if ((query.source ?? "custom") !== "custom") return { items: [], nextCursor: null };
    const { items, nextCursor } = await this.#skills.list(query);
    const shown = await Promise.all(items.map((skill) => this.#show(skill)));
    return { items: shown.filter((skill) => skill !== undefined), nextCursor };
  }

  async delete(id: string): Promise<BetaDeletedSkill> {
    this.#requireAdmin();
    await this.#skills.delete(await this.#find(id));
    return { id, skill_id: id, type: "skill_deleted" };
  }

  async addVersion(skillId: string, files: readonly File[]): Promise<BetaSkillVersion> {
    this.#requireAdmin();
    const { name } = await this.version(skillId, LATEST);
    const { details, zip } = await packSkill(files);
    if (details.name !== name)
      throw invalid(
        "skill_invalid",
        `This skill is named ${name}, and each of its versions must be. Make a new skill.`,
      );
    return showVersion(await this.#versions.add(details, zip, { parentId: skillId }));
  }

  async version(skillId: string, version: string): Promise<BetaSkillVersion> {
    return showVersion(await this.#findVersion(skillId, version));
  }

  async versions(skillId: string, query: { limit: number; page?: string }): Promise<Page<BetaSkillVersion>> {
    const { items, nextCursor } = await this.#versions.list({ ...query, parentId: (await this.#find(skillId)).id });
    return { items: items.map(showVersion), nextCursor };
  }

  /** A zip of its folder. */
  async download(skillId: string, version: string): Promise<BetaSkillVersion & { zip: Buffer }> {
    const found = await this.#findVersion(skillId, version);
    return { ...showVersion(found), zip: await buffer(this.#versions.read(found)) };
  }

  async deleteVersion(skillId: string, version: string): Promise<BetaDeletedSkillVersion> {
    this.#requireAdmin();
    const found = await this.#findVersion(skillId, version);
    if ((await this.#versions.list({ limit: 1, parentId: skillId })).nextCursor === null)
      throw invalid("last_version", "This is the skill's only version. Delete the skill instead.");
    await this.#versions.delete(found);
    return { id: found.id, skill_version_id: found.id, type: "skill_version_deleted" };
  }

  #requireAdmin(): void {
    requireScope(this.caller.actor, "admin");
    requireWholeTenant(this.caller.actor);
  }

  async #find(id: string): Promise<Upload<"skill">> {
    requireScope(this.caller.actor, "read");
    const skill = await this.#skills.find(id);
    if (!skill) throw missing("skill", id);
    return skill;
  }

  async #latest(parentId: string): Promise<Upload<"skillver"> | undefined> {
    return (await this.#versions.list({ limit: 1, parentId })).items[0];
  }

  async #findVersion(skillId: string, version: string): Promise<Upload<"skillver">> {
    const { id } = await this.#find(skillId);
    const found = version === LATEST ? await this.#latest(id) : await this.#versions.find(version);
    if (found?.parent_id !== id) throw missing("skill version", version);
    return found;
  }

  /** Undefined while its first version is being stored. */
  async #show({ id, details, created_at }: Upload<"skill">): Promise<BetaSkill | undefined> {
    const latest = await this.#latest(id);
    return (
      latest && {
        id,
        type: "skill",
        display_name: details.displayName,
        source: { type: "custom" },
        latest_version_id: latest.id,
        created_at,
        updated_at: latest.created_at,
      }
    );
  }
}
