import { join } from "node:path";
import { OwnPaths } from "../../box/paths.js";
import type { SandboxStatus } from "../../engine/sandbox.js";
import { judgeByWorkspace, loadPolicy, type PolicyContext, type ToolCall } from "../../policy/index.js";
import { BOX_TOOLS } from "../../protocol/box-tools.js";
import { TIERS, type Verdict } from "../../protocol/tiers.js";
import type { RunNeeds } from "../../store/records.js";
import { isInside } from "../../util/paths.js";
import { SETTINGS_FILES } from "../../workspaces/setup/settings.js";
import { copyAt } from "../copies/host.js";
import { ownFolderAt } from "../own-folders.js";
import type { Agent, Settings } from "../settings/types.js";
import { QUESTION_TOOL } from "../waits/kinds.js";
import type { RunHooks } from "./hooks.js";
import { ownFoldersOpenTo } from "./own-folder.js";
import { sightOf } from "./sight.js";
import { workspaceRulesOf } from "./workspace-rules.js";

/** A copy is trusted as its workspace is, wherever copies are kept. */
export function isTrusted(settings: Settings, threadsFolder: string): boolean {
  if (ownFolderAt(settings, threadsFolder)) return false;
  const workspace = copyAt(settings, threadsFolder)?.state.workspace ?? threadsFolder;
  return settings.trustedWorkspaces.some((folder) => isInside(folder, workspace));
}

/** The folders of a new thread's box, for a call that is judged with no thread at hand. */
export function emptyOwnFolders(settings: Settings, agent: Agent, workspace: string): PolicyContext["own"] {
  return new OwnPaths(sightOf(settings, agent, workspace).sight, undefined);
}

/** A trusted workspace's settings start programs outside the sandbox, so they count as configuration. */
export function protectedFilesOf(settings: Settings, workspace: string): string[] {
  const own = isTrusted(settings, workspace) ? SETTINGS_FILES.map((file) => join(workspace, file)) : [];
  return [...settings.configFiles, ...own];
}

export function policyContextOf(
  {
    settings,
    sandbox,
    hooks = [],
  }: { settings: Settings; sandbox: Pick<SandboxStatus, "on" | "boxPrograms">; hooks?: readonly RunHooks[] },
  agent: Agent,
  workspace: string,
  trusted = isTrusted(settings, workspace),
): PolicyContext {
  const copy = copyAt(settings, workspace);
  const own = ownFolderAt(settings, workspace);
  const { readableFolders = [], writableFolders } = own ? ownFoldersOpenTo(own) : {};
  return {
    workspace,
    sandbox: sandbox.on,
    workspacesRoot: settings.workspacesRoot,
    home: settings.home,
    userHome: settings.env.HOME,
    protectedFiles: protectedFilesOf(settings, workspace),
    readableFolders: [
      ...hooks.flatMap((each) => each.readableFolders?.(agent, workspace, settings.tenant?.name) ?? []),
      // For a monorepo's subfolder, the rest of its own copy.
      ...(copy ? [copy.top] : []),
      ...readableFolders,
    ],
    writableFolders,
    allowedDomains: agent.environment.allowedDomains,
    tools: settings.tools,
    ownServers: agent.ownServers,
    clientTools: agent.clientTools.map(({ name }) => name),
    workspaceRules: workspaceRulesOf(settings, workspace, trusted),
    own: sandbox.boxPrograms ? emptyOwnFolders(settings, agent, workspace) : undefined,
  };
}

/** The one place where a call gets its verdict. */
export function judge(
  settings: Settings,
  agent: Agent,
  call: ToolCall,
  place: PolicyContext,
  gate: RunNeeds["gate"] = {},
): Verdict {
  // A question is pointless unasked, and what the sandbox asks is its own business: it stays on.
  if (!settings.policyEnabled && call.tool !== QUESTION_TOOL && !BOX_TOOLS.has(call.tool)) {
    const reason = "The policy is turned off (ENABLE_HOOKS=false).";
    return judgeByWorkspace(call, place) ?? { tier: "autonomous", rule: "policy-off", reason };
  }
  const where = { ...place, allowPublicFetch: gate.allowPublicFetch };
  const own = agent.policy.judge(call, where);
  // A workspace does not loosen what a door has asked for.
  const also =
    gate.alsoPolicy === undefined
      ? own
      : loadPolicy(gate.alsoPolicy).judge(call, { ...where, workspaceRules: undefined });
  return TIERS.indexOf(also.tier) > TIERS.indexOf(own.tier) ? also : own;
}
