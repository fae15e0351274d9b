import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { relative, resolve } from "node:path";
import { pathsOf } from "../../policy/index.js";
import { hostPathOf } from "../../policy/paths.js";
import type { ToolInput } from "../../protocol/events.js";
import type { Wait } from "../../store/waits.js";
import type { Plan } from "../plan/types.js";
import type { Call } from "./recap.js";

/** A larger file is told by its size and times. */
const MAX_HASHED_BYTES = 64 * 1024 ** 2;

/** Where a call of a file tool would write on this machine. Undefined for any other call. */
export function filesWrittenBy(plan: Plan, toolName: string, input: ToolInput, cwd: string): string[] | undefined {
  const { file } = plan.specOf(toolName) ?? {};
  if (file?.use !== "write") return undefined;
  return pathsOf(file, input)?.flatMap((path) => hostPathOf(resolve(cwd, path), plan.place.own) ?? []);
}

async function fingerprintOf(file: string): Promise<string> {
  try {
    const stats = await stat(file);
    if (!stats.isFile() || stats.size > MAX_HASHED_BYTES) return [stats.ino, stats.size, stats.ctimeMs].join();
    const hash = createHash("sha256");
    for await (const chunk of createReadStream(file, { end: MAX_HASHED_BYTES })) hash.update(chunk);
    return hash.digest("hex");
  } catch {
    return "absent";
  }
}

/** Keeps a call that has waited for a person from writing over what was changed meanwhile. */
export class ShownFiles {
  /** By tool id: a file that changed while the call was held up by another's wait. */
  readonly #overtaken = new Map<string, string>();

  constructor(
    private readonly plan: Plan,
    private readonly folder: string,
  ) {}

  /** To be stored with an approval. It must be taken before the files are read to be shown. */
  async fingerprints(toolName: string, input: ToolInput, cwd: string): Promise<Record<string, string> | undefined> {
    const files = filesWrittenBy(this.plan, toolName, input, cwd);
    return files && Object.fromEntries(await Promise.all(files.map(async (file) => [file, await fingerprintOf(file)])));
  }

  /** When a wait is over. `held` are the calls that the model made before it began, and that have yet to start. */
  async afterWait({ createdAt, cwd }: Wait, held: readonly Call[]): Promise<void> {
    for (const { toolId, toolName, input } of held) {
      for (const file of filesWrittenBy(this.plan, toolName, input, cwd) ?? []) {
        const stats = await stat(file).catch(() => undefined);
        if (stats && stats.ctimeMs > Date.parse(createdAt) + 1) this.#overtaken.set(toolId, file);
      }
    }
  }

  /** Just before a call starts: why it must not, if so. */
  async refusalOf(call: Call, input: ToolInput, cwd: string, wait: Wait | undefined): Promise<string | undefined> {
    const changed = await this.#changedFile(call, input, cwd, wait);
    if (changed === undefined) return undefined;
    const name = relative(this.folder, changed);
    const when = wait ? "after this call was shown for approval" : "while this call was waiting";
    return `${name} was changed ${when}, so the call did not run and the file was left as it is. Read it again, and make your change to what it holds now.`;
  }

  async #changedFile(call: Call, input: ToolInput, cwd: string, wait: Wait | undefined): Promise<string | undefined> {
    if (!wait?.files) return this.#overtaken.get(call.toolId);
    // A person who changed the path has chosen a file that they were never shown.
    const isSamePath = (field: string): boolean => input[field] === wait.shown.input[field];
    if (!["file_path", "notebook_path"].every(isSamePath)) return undefined;
    for (const file of filesWrittenBy(this.plan, call.toolName, input, cwd) ?? [])
      if (wait.files[file] !== (await fingerprintOf(file))) return file;
    return undefined;
  }
}
