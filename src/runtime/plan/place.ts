import { statSync } from "node:fs";
import { join } from "node:path";
import { ThreadFolders } from "../../box/folders.js";
import { OwnPaths } from "../../box/paths.js";
import { settingsAwaitApproval } from "../../box/planted/guard.js";
import type { EngineSpec } from "../../engine/options.js";
import { LongreinError } from "../../protocol/errors.js";
import { untrustedSettings } from "../../workspaces/index.js";
import { SETTINGS_FILES } from "../../workspaces/setup/settings.js";
import type { Context } from "../context.js";
import { copyAt, recordsFolderOf } from "../copies/host.js";
import { ownFolderAt } from "../own-folders.js";
import type { Agent } from "../settings/types.js";
import type { RunOutline } from "./hooks.js";
import { isTrusted } from "./judge.js";
import { COPY_PROMPT, foreignSettings } from "./own-copy.js";
import { ownFolderPrompt } from "./own-folder.js";
import { engineSandboxOf, sightOf } from "./sight.js";

const BOX_PROMPT =
  "Commands run in a sandbox. They can write in the workspace, $HOME and /tmp, which are yours and last for the whole conversation. Servers and other processes keep running from one command to the next. The network is reached through the HTTP proxy that is already set; it adds the operator's credentials, and a new host may wait for a person's approval.";

/** Where a run works: in which box or sandbox, and whether the workspace's own settings count. */
export interface Place {
  spec: Pick<EngineSpec, "workspace" | "trusted" | "settingsStamp" | "box" | "commandEnv" | "sandbox">;
  own: OwnPaths | undefined;
  /** What the model should know of it. */
  prompt: string | undefined;
  /** What a person should. */
  notices: string[];
}

export function placeOf(
  context: Context,
  { agent, workspace }: RunOutline,
  run: {
    threadId: string | undefined;
    isFirst: boolean;
    hasBash: boolean;
    hasHooks: boolean;
    readableFolders: readonly string[];
  },
): Place {
  const { settings, sandbox } = context;
  const listed = isTrusted(settings, workspace);
  const unapproved = listed ? settingsAwaitApproval(workspace, recordsFolderOf(settings)) : [];
  const copy = copyAt(settings, workspace);
  const foreign = listed && copy ? foreignSettings(copy) : [];
  const trusted = listed && unapproved.length + foreign.length === 0;
  const own = ownFolderAt(settings, workspace);
  // The file tools need a view to find the fixed paths, or to keep to a tenant's.
  const boxed =
    sandbox.boxPrograms && (own || settings.tenant || run.hasBash || run.hasHooks || agent.tools.includes("Bash"));
  const { sight, note } = boxed ? sightOf(settings, agent, workspace) : {};
  if (run.hasHooks && settings.tenant && !sight) {
    const message =
      "This agent has a plugin with hooks, and this server has no sandbox to run them among a tenant's files.";
    throw new LongreinError("invalid", "box_unavailable", message);
  }
  const unboxedBash = !sight && run.hasBash;
  return {
    spec: {
      workspace,
      trusted,
      settingsStamp: sight && trusted ? settingsStampOf(workspace) : undefined,
      box: sight && { sight, environment: agent.environment, trusted: listed },
      commandEnv: sight ? {} : agent.environment.env,
      // It covers only commands, and takes time to set up.
      sandbox: sandbox.on && unboxedBash ? engineSandboxOf(settings, agent, workspace, run.readableFolders) : undefined,
    },
    own: sight && new OwnPaths(sight, run.threadId && ThreadFolders.of(settings.boxesPath, run.threadId).path),
    prompt:
      [sight && BOX_PROMPT, note, copy && COPY_PROMPT, own && ownFolderPrompt(own, sight !== undefined)]
        .filter(Boolean)
        .join(" ") || undefined,
    notices: [
      ...(run.isFirst && !listed && !own ? skippedSettings(workspace, settings.tenant !== undefined) : []),
      ...(unboxedBash ? withoutBox(context, agent) : []),
      ...(foreign.length > 0
        ? [`Skipped this branch's own settings, as they differ from the workspace's in ${foreign.join(", ")}.`]
        : []),
      ...unapproved.map(
        (file) => `This workspace's own settings are skipped until a person approves a command's change to ${file}.`,
      ),
    ],
  };
}

function skippedSettings(workspace: string, isTenants: boolean): string[] {
  const skipped = untrustedSettings(workspace);
  if (skipped.length === 0) return [];
  const remedy = isTenants ? "No tenant's is." : "To trust it, add it to trustedWorkspaces in longrein.yaml.";
  return [
    `Skipped ${skipped.join(", ")}: this workspace is not trusted to run its own settings, hooks and MCP servers, so only permissions.deny and permissions.ask count. ${remedy}`,
  ];
}

/** Commands must not run with more in sight than the operator chose, and nothing else is dropped in silence. */
function withoutBox({ sandbox }: Context, { environment }: Agent): string[] {
  const { name, view, setup, credentials, swaps = [], mounts, limits } = environment;
  const cause = `needs a box, and there is none (${sandbox.reason})`;
  if (view === "system") throw new LongreinError("invalid", "box_unavailable", `environments.${name}.view ${cause}.`);
  const given = {
    setup,
    credentials: credentials.length + swaps.length,
    mounts: mounts.length,
    limits: limits.memoryMb,
  };
  return Object.entries(given).flatMap(([key, value]) =>
    value ? `Skipped environments.${name}.${key}: it ${cause}.` : [],
  );
}

function settingsStampOf(workspace: string): string {
  return SETTINGS_FILES.map((file) => statSync(join(workspace, file), { throwIfNoEntry: false })?.ctimeMs).join();
}
