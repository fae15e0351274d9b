import { constants, existsSync, fstatSync, readFileSync } from "node:fs";
import { relative, resolve } from "node:path";
import type { PolicyContext } from "../../policy/index.js";
import { Places } from "../../policy/places.js";
import type { ToolInput } from "../../protocol/events.js";
import { isInside } from "../../util/paths.js";
import { pin } from "../../util/pinned.js";
import { shorten } from "../../util/text.js";

const MAX_PREVIEW_FILE_BYTES = 2 * 1024 * 1024;
const MAX_PREVIEW_LENGTH = 200_000;
const DIFF_TIMEOUT_MS = 1000;

/** Empty for a new file; undefined for one that is too large or not a plain file. */
function currentText(file: string): string | undefined {
  if (!existsSync(file)) return "";
  try {
    // A command may have swapped a link in since the path was followed.
    const { fd, close } = pin(file, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      const stats = fstatSync(fd);
      return stats.isFile() && stats.size <= MAX_PREVIEW_FILE_BYTES ? readFileSync(fd, "utf8") : undefined;
    } finally {
      close();
    }
  } catch {
    return undefined;
  }
}

function textsOf(toolName: string, input: ToolInput, current: string | undefined): [string, string] | undefined {
  if (toolName === "Write") return current === undefined ? undefined : [current, String(input.content)];
  const [from, to] = [String(input.old_string), String(input.new_string)];
  if (!from || !current?.includes(from)) return [from, to];
  return [current, input.replace_all ? current.replaceAll(from, () => to) : current.replace(from, () => to)];
}

/** What a Write or Edit would change, as a unified diff. */
export async function previewEdit(
  toolName: string,
  input: ToolInput,
  place: PolicyContext,
): Promise<string | undefined> {
  if ((toolName !== "Write" && toolName !== "Edit") || typeof input.file_path !== "string") return undefined;
  const places = new Places(place);
  const written = resolve(place.workspace, input.file_path);
  const target = places.follow(written);
  // A box may lack what this machine has at a path outside, and then that is not the approver's to see.
  const file = place.own ? places.isOpenTo("read", target) && place.own.onHost(target) : target;
  const texts = textsOf(toolName, input, file ? currentText(file) : "");
  if (!texts) return undefined;
  const { createTwoFilesPatch, FILE_HEADERS_ONLY } = await import("diff");
  const name = isInside(places.workspace, target) ? relative(places.workspace, target) : written.slice(1);
  const options = { timeout: DIFF_TIMEOUT_MS, context: 3, headerOptions: FILE_HEADERS_ONLY };
  const patch = createTwoFilesPatch(`a/${name}`, `b/${name}`, ...texts, undefined, undefined, options);
  return patch && shorten(patch, MAX_PREVIEW_LENGTH);
}
