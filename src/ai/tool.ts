import { join, resolve } from "node:path";
import { z } from "zod";
import type { LongreinApi } from "../protocol/api.js";
import { LongreinError, messageOf } from "../protocol/errors.js";
import { parseRequest } from "../protocol/parse.js";
import { runRequestSchema } from "../protocol/runs.js";
import { isFolder, isInside, realPathSoFar } from "../util/paths.js";
import { complete, type Host, withHost } from "./headless.js";

const DEFAULT_TURNS = 10;
/** The calling model chooses the number, and someone else pays for it. */
const MAX_TOOL_TURNS = 200;

const DESCRIPTION =
  "Hands a task to a coding agent that reads, searches and edits files and runs commands in a workspace, and returns " +
  "its report. The agent sees nothing of this conversation and can ask nobody, so state the whole task.";

const inputSchema = z.object({
  prompt: runRequestSchema.shape.prompt.describe("The task, with all that is needed to do it."),
  cwd: z.string().optional().describe("The folder to work in, relative to the workspace. By default, all of it."),
  maxTurns: z.number().int().min(1).max(MAX_TOOL_TURNS).default(DEFAULT_TURNS).describe("The most steps it may take."),
});

type Input = { prompt: string; cwd?: string | undefined; maxTurns?: number | undefined };
type Result = { success: true; output: string; cost: number } | { success: false; error: string };

export interface ClaudeCodeToolOptions extends Host {
  /**
   * The model can choose no folder outside this one. By default WORKSPACES_ROOT, or else the current folder; with a
   * runtime or a client, that one's root.
   */
  root?: string;
  /** What the calling model is told of the tool. */
  description?: string;
}

/** An AI SDK `Tool`, spelled out so that these types load without the `ai` package. */
export interface ClaudeCodeTool {
  description: string;
  inputSchema: z.ZodType<Input>;
  execute(input: Input, options?: { abortSignal?: AbortSignal }): Promise<Result>;
}

async function createThreadUnder(
  api: LongreinApi,
  root: string,
  cwd: string,
  { agent, userId, metadata }: Host,
): Promise<string> {
  const { workspacesRoot, caller } = await api.info();
  // A tenant's paths are relative to its root, and mean nothing on this machine.
  const [top, real] = caller.tenant ? ["/", resolve] : [workspacesRoot, realPathSoFar];
  const boundary = real(resolve(top, root));
  const folder = resolve(boundary, cwd);
  if (isInside(boundary, real(folder))) {
    const workingDirectory = caller.tenant ? join(root, cwd) : folder;
    const thread = await api.threads.create({ workingDirectory, agent, userId, metadata });
    // Only a server can follow the links on its own disk.
    if (isInside(boundary, resolve(top, thread.workingDirectory))) return thread.threadId;
    await api.threads.delete(thread.threadId);
  }
  throw new LongreinError("invalid", "workspace_outside_root", `${cwd} is outside ${boundary}. Choose a folder in it.`);
}

function localRoot(root: string | undefined): string {
  const folder = resolve(root ?? (process.env.WORKSPACES_ROOT || "."));
  if (isFolder(folder)) return folder;
  throw new LongreinError("invalid", "workspace_missing", `The tool's root, ${folder}, is not a folder.`);
}

/** A tool for `generateText` and `streamText` that hands a task to a coding agent. It returns its failures. */
export function createClaudeCodeTool(options: ClaudeCodeToolOptions = {}): ClaudeCodeTool {
  const root = (options.runtime ?? options.client) ? (options.root ?? ".") : localRoot(options.root);
  return {
    description: options.description ?? DESCRIPTION,
    inputSchema,
    async execute(input, { abortSignal } = {}): Promise<Result> {
      try {
        abortSignal?.throwIfAborted();
        const { prompt, cwd = ".", maxTurns } = parseRequest(inputSchema, input);
        const { text, costUsd } = await withHost(options, root, async (api) => {
          const threadId = await createThreadUnder(api, root, cwd, options);
          return complete(api, { threadId, prompt, maxTurns }, abortSignal);
        });
        return { success: true, output: text, cost: costUsd };
      } catch (error) {
        return { success: false, error: messageOf(error) };
      }
    },
  };
}
