import { mkdtemp, readdir, readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { buffer } from "node:stream/consumers";
import type { LongreinError } from "../../protocol/errors.js";
import { MAX_SKILL_BYTES, MAX_SKILL_DESCRIPTION_LENGTH } from "../../protocol/skills.js";
import { asText, DocumentFault, readValue, splitDocument } from "../../util/front-matter.js";
import { removeFolder } from "../../util/remove-folder.js";
import { decodeText } from "../../util/text.js";
import { unpackZip } from "../../workspaces/imports/zip.js";
import { invalid } from "./ids.js";
import type { DetailsOf } from "./store/uploads.js";
import { MAX_SKILL_UPLOAD_BYTES } from "./wire/uploads.js";

const MAX_FILES = 1000;
const MAX_PATH_LENGTH = 4096;
const SKILL_FILE = "SKILL.md";

/** By their paths within the skill's folder. */
export type SkillFiles = Map<string, Buffer>;

function badSkill(message: string): LongreinError {
  return invalid("skill_invalid", message);
}

export async function unpackSkill(zip: Uint8Array): Promise<SkillFiles> {
  const folder = await mkdtemp(join(tmpdir(), "longrein-skill-"));
  try {
    const maxUnpackedBytes = MAX_SKILL_UPLOAD_BYTES;
    await unpackZip(zip, folder, { maxBytes: 2 * maxUnpackedBytes, maxUnpackedBytes, maxEntries: 2 * MAX_FILES });
    const files: SkillFiles = new Map();
    for (const entry of await readdir(folder, { recursive: true, withFileTypes: true })) {
      const path = join(entry.parentPath, entry.name);
      if (entry.isSymbolicLink()) throw badSkill(`${relative(folder, path)} is a link. Send the file itself.`);
      if (entry.isFile()) files.set(relative(folder, path), await readFile(path));
    }
    return files;
  } finally {
    await removeFolder(folder);
  }
}

async function zipOf(files: Iterable<readonly [string, Buffer]>): Promise<Buffer> {
  const { ZipFile } = await import("yazl");
  const zip = new ZipFile();
  for (const [path, bytes] of files) zip.addBuffer(bytes, path);
  zip.end();
  return buffer(zip.outputStream);
}

/** Loose parts go the way of a zip too, so that their paths get the same checks. */
async function filesIn(parts: readonly File[]): Promise<SkillFiles> {
  if (parts.length > MAX_FILES) throw badSkill(`A skill may have up to ${MAX_FILES} files.`);
  const loose = await Promise.all(
    parts.map(async (part) => [part.name, Buffer.from(await part.arrayBuffer())] as const),
  );
  const [first] = loose;
  if (first && loose.length === 1 && /\.zip$/i.test(first[0])) return unpackSkill(first[1]);
  if (parts.some(({ name }) => name.length > MAX_PATH_LENGTH))
    throw badSkill(`A path in a skill may have up to ${MAX_PATH_LENGTH} characters.`);
  const unfit = parts.find(({ name }) => /^$|^[\\/]|[\\/]$|^[a-z]:|(^|[\\/])\.\.([\\/]|$)/i.test(name));
  if (unfit) throw badSkill(`"${unfit.name}" is not the path of a file in the skill's folder.`);
  return unpackSkill(await zipOf(loose));
}

function describe(bytes: Buffer | undefined): DetailsOf["skillver"] {
  if (!bytes)
    throw badSkill(`Put the files in one folder, with a ${SKILL_FILE} at its top, as in notes/${SKILL_FILE}.`);
  const text = decodeText(bytes).replace(/\r\n?/g, "\n");
  if (bytes.length > MAX_SKILL_BYTES || text.includes("\0"))
    throw badSkill(`A ${SKILL_FILE} is text of up to ${MAX_SKILL_BYTES} bytes.`);
  try {
    const { entries = [] } = splitDocument(text);
    const [name = "", description = ""] = ["name", "description"].map((key) => asText(readValue(entries, key)).text);
    if (!/^[a-z\d][\w-]{0,63}$/i.test(name))
      throw badSkill(`${SKILL_FILE} needs a name in its front matter, of up to 64 letters, digits and hyphens.`);
    if (description === "" || description.length > MAX_SKILL_DESCRIPTION_LENGTH)
      throw badSkill(
        `${SKILL_FILE} needs a description in its front matter, of up to ${MAX_SKILL_DESCRIPTION_LENGTH} characters.`,
      );
    return { name, description };
  } catch (error) {
    throw error instanceof DocumentFault ? badSkill(`${SKILL_FILE}:${error.line}: ${error.message}`) : error;
  }
}

/** From the parts of a form: the skill's files, or one zip of them. */
export async function packSkill(parts: readonly File[]): Promise<{ details: DetailsOf["skillver"]; zip: Buffer }> {
  const files = await filesIn(parts);
  const main = [...files.keys()].find((path) => path.toLowerCase() === SKILL_FILE.toLowerCase());
  const details = describe(files.get(main ?? SKILL_FILE));
  const named = [...files].map(
    ([path, bytes]) => [`${details.name}/${path === main ? SKILL_FILE : path}`, bytes] as const,
  );
  return { details, zip: await zipOf(named) };
}
