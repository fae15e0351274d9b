import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { dirname, join, parse } from "node:path";
import { LongreinError, messageOf } from "../../protocol/errors.js";
import { Boundary, isFolder, isInside, realPathSoFar } from "../../util/paths.js";
import { checkOutCommit } from "../../workspaces/imports/clone.js";
import { parseRemote } from "../../workspaces/imports/remote.js";
import type { PluginSource, Settings } from "../settings/types.js";

/** A run, a report or a list of commands is waiting meanwhile. */
const FETCH_SECONDS = 120;

/** By the folder that each will fill. */
const underWay = new Map<string, Promise<void>>();

async function download(
  { address, commit, checkout }: NonNullable<PluginSource["git"]>,
  env: Settings["env"],
): Promise<void> {
  await mkdir(dirname(checkout), { recursive: true, mode: 0o700 });
  const draft = await mkdtemp(join(dirname(checkout), ".draft-"));
  const signal = AbortSignal.timeout(FETCH_SECONDS * 1000);
  try {
    const remote = await parseRemote(address, new Boundary(parse(checkout).root));
    const files = await checkOutCommit(draft, remote, commit, signal, env);
    await rename(files, checkout);
  } catch (error) {
    // Another process that shares the home may have been quicker.
    if (!existsSync(checkout)) throw signal.aborted ? new Error(`It took over ${FETCH_SECONDS} seconds.`) : error;
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

/** Resolves once the plugin's folder is there. A commit is fetched once, and then needs no network. */
export async function fetchPlugin({ env, tenant }: Settings, { name, folder, git }: PluginSource): Promise<void> {
  const unavailable = (reason: string): LongreinError =>
    new LongreinError(
      "invalid",
      "plugin_unavailable",
      `The plugin ${name} cannot be used. ${tenant ? "Tell the operator." : reason}`,
    );
  if (git && !existsSync(git.checkout)) {
    const fetched = underWay.get(git.checkout) ?? download(git, env).finally(() => underWay.delete(git.checkout));
    underWay.set(git.checkout, fetched);
    await fetched.catch((error: unknown) => Promise.reject(unavailable(messageOf(error))));
  }
  if (isFolder(folder) && (!git || isInside(git.checkout, realPathSoFar(folder)))) return;
  throw unavailable(git ? `Its commit has no such folder. Check plugins.${name}.path.` : "Its folder has gone.");
}
