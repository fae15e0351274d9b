import { resolve } from "node:path";
import { LongreinError } from "../protocol/errors.js";
import type { Thread } from "../protocol/threads.js";
import { realPathSoFar } from "../util/paths.js";
import type { Settings } from "./settings/types.js";
import { rootOf } from "./tenants/root.js";

/** A thread keeps its folder, so a caller who names another must not be left to think that the work happens there. */
export function requireSameFolder(settings: Settings, thread: Thread, folder: string | undefined): Thread {
  if (
    folder === undefined ||
    realPathSoFar(resolve(rootOf(settings, thread.tenant), folder)) === thread.workingDirectory
  )
    return thread;
  const message = `This conversation works in ${thread.workingDirectory}. Start a new one to work in ${folder}.`;
  throw new LongreinError("conflict", "folder_differs", message);
}
