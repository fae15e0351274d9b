import { mkdtemp, readdir, readlink, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, dirname, join, relative } from "node:path";
import { stringify } from "yaml";
import { z } from "zod";
import { LongreinError } from "../../protocol/errors.js";
import {
  MAX_SKILL_BYTES,
  type SaveSkillRequest,
  type SkillScope,
  saveSkillRequestSchema,
} from "../../protocol/skills.js";
import { copyTree } from "../../util/copy-tree.js";
import { MAX_FRONT_MATTER_LENGTH, splitDocument } from "../../util/front-matter.js";
import { isInside, realPathSoFar } from "../../util/paths.js";
import { makeFolders } from "../../util/pinned.js";
import { removeAt } from "../../util/remove-folder.js";
import { unpackZip, type ZipLimits } from "../../workspaces/imports/zip.js";
import {
  exists,
  find,
  freeFolder,
  install,
  isBuiltIn,
  layersIn,
  reload,
  replaceFile,
  unfollowed,
  within,
  writable,
} from "./folders.js";
import type { Skill, SkillSources } from "./load.js";
import { parseSkill } from "./parse.js";
import { readSkillText, SKILL_FILE, scanSkills } from "./scan.js";
import { requireUnchanged } from "./source.js";

export const MAX_SKILL_ZIP_BYTES = 30 * 1024 ** 2;
const SKILL_ZIP_LIMITS: ZipLimits = {
  maxBytes: MAX_SKILL_ZIP_BYTES,
  maxUnpackedBytes: 100 * 1024 ** 2,
  maxEntries: 5000,
};

/** What a new skill may be called, since its folder takes the name. */
const NEW_NAME = /^[\p{L}\p{N}][\p{L}\p{N}_.-]{0,63}$/u;

/** Creates or edits a skill. An edit keeps its other keys and files; that of a built-in skill goes to a copy. */
export async function saveSkill(sources: SkillSources, name: string, request: SaveSkillRequest): Promise<Skill> {
  const parsed = saveSkillRequestSchema.safeParse(request);
  if (!parsed.success) throw invalid(z.prettifyError(parsed.error));
  requireUnchanged(sources, name, parsed.data);
  const layers = layersIn(sources, parsed.data.scope);
  const present = find(layers, name);
  const text = render(
    name,
    parsed.data,
    present?.found.skill && readSkillText(present.found.file, present.layer.boundary),
  );

  if (present && !isBuiltIn(present.layer)) {
    replaceFile(within(present.layer, present.found.file), text);
    return reload(present.layer, name);
  }
  if (!NEW_NAME.test(name)) {
    const rule = "must be up to 64 letters, digits and hyphens, as in release-notes";
    const message = `"${name}" cannot name a skill. Use up to 64 letters, digits and hyphens, as in release-notes.`;
    throw new LongreinError("invalid", "skill_invalid", message, {
      details: { faults: [{ field: "name", message: rule }] },
    });
  }
  const layer = writable(layers);
  await install(freeFolder(layer, name), async (draft) => {
    if (present) await copyTree(present.found.folder, draft);
    else makeFolders(draft);
    replaceFile(join(draft, SKILL_FILE), text);
  });
  return reload(layer, name);
}

/** Deletes a skill with its files. A skill that it had replaced shows again. */
export async function deleteSkill(sources: SkillSources, name: string, scope?: SkillScope): Promise<void> {
  const layers = layersIn(sources, scope);
  const present = find(layers, name);
  if (!present)
    throw new LongreinError("not_found", "skill_missing", `There is no ${layers[0]?.scope} skill named ${name}.`);
  const { layer, found } = present;
  if (isBuiltIn(layer)) {
    const message = `${name} is built in and cannot be deleted. To do without it, list an agent's skills or set GLOBAL_SKILLS_PATH.`;
    throw new LongreinError("forbidden", "skill_built_in", message);
  }
  const isAtTop = dirname(found.file) === layer.root;
  await removeAt(unfollowed(layer, isAtTop ? found.file : dirname(found.file)));
}

export interface SkillZipOptions {
  scope?: SkillScope | undefined;
  /** Stands in for the folder's name, should the zip have neither a folder nor a name in its SKILL.md. */
  name?: string | undefined;
  /** Whether it may replace a skill of the same name, files and all. */
  replace?: boolean | undefined;
}

/** Installs the one skill that a zip holds, at its top or in a folder. */
export async function importSkillZip(
  sources: SkillSources,
  bytes: Uint8Array,
  options: SkillZipOptions = {},
): Promise<Skill> {
  const layers = layersIn(sources, options.scope);
  const scratch = await mkdtemp(join(tmpdir(), "longrein-skill-"));
  try {
    const { folder, name } = await unpackSkill(bytes, scratch, options.name);
    const present = find(layers, name);
    const replaced = present && !isBuiltIn(present.layer) ? present : undefined;
    if (replaced && (!options.replace || dirname(replaced.found.file) === replaced.layer.root)) throw exists(name);

    const layer = replaced?.layer ?? writable(layers);
    const target = replaced ? unfollowed(layer, dirname(replaced.found.file)) : freeFolder(layer, name);
    await install(target, (draft) => copyTree(realPathSoFar(folder), draft));
    return reload(layer, name);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function unpackSkill(
  bytes: Uint8Array,
  scratch: string,
  givenName?: string,
): Promise<{ folder: string; name: string }> {
  const { wrapper } = await unpackZip(bytes, scratch, SKILL_ZIP_LIMITS);
  const all = scanSkills(scratch);
  const found = all.find(({ file }) => dirname(file) === scratch) ?? (all.length === 1 ? all[0] : undefined);
  if (!found) throw invalid(`The zip must hold one ${SKILL_FILE}, but holds ${all.length}.`);
  const [problem] = found.problems;
  if (!found.skill) throw invalid(`${relative(scratch, found.file)}:${problem?.line}: ${problem?.message}`);

  const folder = dirname(found.file);
  await requireLinksWithin(folder);
  const fallback = folder === scratch ? (wrapper ?? givenName ?? basename(scratch)) : basename(folder);
  const { name } = parseSkill(readSkillText(found.file), fallback);
  if (name === basename(scratch) || name.startsWith(".")) throw invalid(`Give the skill a name in its ${SKILL_FILE}.`);
  return { folder, name };
}

/** The zip's links stay within the zip, but only the skill's folder is installed. */
async function requireLinksWithin(top: string, folder = top): Promise<void> {
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) await requireLinksWithin(top, path);
    if (!entry.isSymbolicLink()) continue;
    const climbs = (await readlink(path)).split("/").filter((step) => step === "..").length;
    if (!isInside(top, join(folder, "../".repeat(climbs), "x"))) {
      throw invalid(`The link ${relative(top, path)} leads outside the skill's folder.`);
    }
  }
}

function render(name: string, { description, instructions, allowedTools }: SaveSkillRequest, before = ""): string {
  const changed = ["name", "description", ...(allowedTools ? ["allowedtools"] : [])];
  const kept = (splitDocument(before).entries ?? []).filter(({ key }) => !changed.includes(key));
  const linesOf = (isPreamble: boolean): string =>
    kept.flatMap(({ key, source }) => ((key === "") === isPreamble ? [`${source}\n`] : [])).join("");
  const fields = { name, description, ...(allowedTools?.length && { "allowed-tools": allowedTools }) };
  const text = `---\n${linesOf(true)}${stringify(fields, { lineWidth: 0 })}${linesOf(false)}---\n\n${instructions.trimEnd()}\n`;
  if (text.includes("\0")) throw invalid("A skill is text, and cannot hold a NUL character.");
  if (text.indexOf("\n---\n") > MAX_FRONT_MATTER_LENGTH) throw invalid("The skill lists too many tools.");
  if (Buffer.byteLength(text) <= MAX_SKILL_BYTES) return text;
  throw new LongreinError("too_large", "skill_too_large", `A ${SKILL_FILE} may have at most ${MAX_SKILL_BYTES} bytes.`);
}

function invalid(message: string): LongreinError {
  return new LongreinError("invalid", "skill_invalid", message);
}
