// What a plan takes from a workspace's own Claude Code set-up.
import { statSync } from "node:fs";
import { settingsAwaitApproval } from "../../box/planted/guard.js";
import type { EngineSpec } from "../../engine/options.js";
import { actionsOf } from "../../policy/actions.js";
import type { PolicyContext, ToolCall } from "../../policy/index.js";
import { parseToolName } from "../../policy/tool-names.js";
import { isRecord } from "../../protocol/errors.js";
import type { WorkspaceSetup } from "../../protocol/setup.js";
import { isInside } from "../../util/paths.js";
import { unwantedAbove } from "../../workspaces/setup/above.js";
import { invocationIn } from "../../workspaces/setup/commands.js";
import { callsOfShell, noteOnShell } from "../../workspaces/setup/inline-shell.js";
import { Instructions } from "../../workspaces/setup/instructions.js";
import type { Plugin } from "../../workspaces/setup/plugins/plugin.js";
import { readSubagents, subagentNamed } from "../../workspaces/setup/subagents.js";
import { survey } from "../../workspaces/setup/survey.js";
import { recordsFolderOf } from "../copies/host.js";
import type { Agent, Settings } from "../settings/types.js";
import type { Contribution } from "./hooks.js";
import { isTrusted } from "./judge.js";
import type { Plan } from "./types.js";
import { deniedReadsOf, noteDoubts, setupFilesOf } from "./workspace-rules.js";

const MAX_TOUCHED_FILES = 50;

export interface Setup extends Pick<Plan, "instructionsFor" | "firstCalls" | "subagentFor"> {
  spec: Pick<EngineSpec, "subagents" | "deniedReads" | "unwanted">;
  instructions: string | undefined;
  /** For the model, before the prompt. */
  notes: string[];
}

export function setupOf(
  settings: Settings,
  agent: Agent,
  { workspace, trusted }: Pick<EngineSpec, "workspace" | "trusted">,
  plugins: readonly Plugin[],
  prompt: string | undefined,
): Setup {
  const files = setupFilesOf(settings, workspace);
  const codes = agent.tools.some((name) => settings.tools.get(name)?.coding);
  const instructions = codes ? new Instructions(files) : undefined;
  const delegates = agent.tools.includes("Agent");
  const own = delegates ? readSubagents(files, trusted) : {};
  const subagents: typeof own = Object.assign(
    {},
    own,
    ...(delegates ? plugins.map((plugin) => plugin.subagents()) : []),
  );
  const mayRunPrograms = (path: string): boolean =>
    trusted && (isInside(workspace, path) || (isInside(files.root, path) && isTrusted(settings, path)));
  // The engine loads the others itself, with all of their front matter.
  const definitions = Object.entries(subagents).flatMap(([name, { path, isolation, ...definition }]) =>
    Object.hasOwn(own, name) && mayRunPrograms(path) ? [] : [[name, definition] as const],
  );
  const counts = { servers: mayRunPrograms, subagents: (folder: string): boolean => files.levels.includes(folder) };
  const command = invocationIn(prompt ?? "", files, plugins);
  return {
    spec: {
      subagents: Object.fromEntries(definitions),
      deniedReads: deniedReadsOf(settings, workspace),
      unwanted: trusted ? unwantedAbove(files.workspace, counts) : undefined,
    },
    instructions: instructions?.text,
    subagentFor: (input) => subagentNamed(subagents, String(input.subagent_type || "general-purpose")),
    instructionsFor: (call, place) =>
      instructions ? filesTouchedBy(call, place).flatMap((file) => instructions.forFile(file)) : [],
    firstCalls: callsOfShell(command?.shell ?? []),
    notes: command
      ? [
          `The user's message is the command /${command.name}. Do as it says:\n\n${command.text}`,
          noteOnShell(command.shell),
        ].filter(Boolean)
      : [],
  };
}

/** A subagent that counts on files of its own must not be let loose on its parent's. */
export function withoutWorktrees(subagentFor: Plan["subagentFor"]): Contribution {
  return {
    refusalOf({ tool, input }) {
      if (tool !== "Agent" || !isRecord(input)) return undefined;
      const ofFile = subagentFor(input)?.isolation;
      const isolation = ofFile ?? input.isolation;
      if (!isolation) return undefined;
      const advice = ofFile ? "Its own file asks for that, so choose another" : "Ask again without `isolation`";
      return `The subagent was not started: it would share this thread's files, and cannot have isolation: ${String(isolation)}. ${advice}, if sharing them is safe. For work on a copy, a person can start a thread on its own branch.`;
    },
  };
}

/** Those that the call reads or writes. To list or search a folder touches none. */
function filesTouchedBy({ tool, input }: ToolCall, place: PolicyContext): string[] {
  const name = parseToolName(tool, place);
  const use = name.spec?.file?.use;
  if (use !== "read" && use !== "write" && tool !== "Bash") return [];
  try {
    const paths = actionsOf(name, input, place).flatMap(({ paths = [] }) => paths.map(({ absolute }) => absolute));
    const isFile = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isFile() === true;
    return [...new Set(paths)].slice(0, MAX_TOUCHED_FILES).filter((path) => use === "write" || isFile(path));
  } catch {
    // The call has been allowed, and must not fail for its instructions.
    return [];
  }
}

/** What was found in the workspace, what is in use, and why anything is not. */
export async function reportOn(settings: Settings, workspace: string): Promise<WorkspaceSetup> {
  const trusted =
    isTrusted(settings, workspace) && settingsAwaitApproval(workspace, recordsFolderOf(settings)).length === 0;
  const files = setupFilesOf(settings, workspace);
  await survey(files, trusted);
  for (const ofExtension of settings.surveys) await ofExtension(settings, files);
  noteDoubts(settings, files, trusted);
  return { trusted, items: files.items };
}
