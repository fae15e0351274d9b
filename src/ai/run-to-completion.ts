import { resolve } from "node:path";
import { LongreinError } from "../protocol/errors.js";
import { parseRequest } from "../protocol/parse.js";
import { runRequestSchema } from "../protocol/runs.js";
import { folderSchema } from "../protocol/threads.js";
import { isFolder } from "../util/paths.js";
import { type Completion, complete, type Host, withHost } from "./headless.js";

export type { Completion };

export interface CompletionOptions extends Host {
  prompt: string;
  /** The folder to work in. */
  cwd: string;
  maxTurns?: number;
  signal?: AbortSignal;
}

const taskSchema = runRequestSchema.pick({ prompt: true, maxTurns: true }).extend({ cwd: folderSchema });

/** Relative to the current folder or, failing that, to WORKSPACES_ROOT. */
function locate(cwd: string): string {
  const folder = [resolve(cwd), resolve(process.env.WORKSPACES_ROOT ?? "", cwd)].find(isFolder);
  if (folder) return folder;
  throw new LongreinError("invalid", "workspace_missing", `There is no folder at ${resolve(cwd)}. Create it first.`);
}

/**
 * Runs a prompt to its end with nobody watching: a call that would need a person is denied, and the model is told why.
 * Rejects with a LongreinError if the run fails, and with the signal's reason if that aborts.
 */
export async function runToCompletion(options: CompletionOptions): Promise<Completion> {
  const { prompt, maxTurns, agent, userId, metadata, signal, runtime, client } = options;
  const { cwd } = parseRequest(taskSchema, { prompt, maxTurns, cwd: options.cwd });
  signal?.throwIfAborted();
  const workingDirectory = (runtime ?? client) ? cwd : locate(cwd);
  return withHost(options, workingDirectory, async (api) => {
    const { threadId } = await api.threads.create({ workingDirectory, agent, userId, metadata });
    return complete(api, { threadId, prompt, maxTurns }, signal);
  });
}
