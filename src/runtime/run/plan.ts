import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { EngineSpec } from "../../engine/options.js";
import type { EngineOrder } from "../../engine/pool.js";
import { CREDENTIAL_PATHS, type PolicyContext } from "../../policy/index.js";
import type { Skill } from "../../skills/index.js";
import type { StoredRequest } from "../../store/records.js";
import { fromJson } from "../../store/schema.js";
import type { ThreadRow } from "../../store/threads.js";
import { readInstructions, resolveWorkspace, untrustedSettings } from "../../workspaces/index.js";
import { isInside } from "../../workspaces/paths.js";
import type { Context } from "../context.js";
import { agentNamed, isTrusted, policyContextOf } from "../judge.js";
import type { Agent, Settings } from "../settings/types.js";
import { chooseSkills, skillsOf } from "../skills.js";
import { listDirTool } from "../tools/list-dir.js";
import { serversOf } from "../tools/servers.js";
import { SKILL_TOOL, skillListing, skillTool } from "../tools/skill.js";
import { type OutputContract, outputContract } from "../tools/structured-output.js";
import { ToolChoice } from "./tool-choice.js";

export type PlannedThread = Pick<ThreadRow, "workspace" | "agent" | "user_id" | "preamble">;

/** How a run is set up, from its agent, its request and what is on disk now. */
export interface Plan extends EngineOrder {
  agent: Agent;
  choice: ToolChoice;
  skills: Skill[];
  output: OutputContract | undefined;
  maxTurns: number;
  policyContext: PolicyContext;
}

const HOSTED = ["ListDir", SKILL_TOOL];
const CODING_TOOLS = ["Read", "Write", "Edit", "Bash", "Grep", "Glob", "ListDir"];

export function skippedSettingsNotice(settings: Settings, workspace: string): string | undefined {
  const skipped = isTrusted(settings, workspace) ? [] : untrustedSettings(workspace);
  if (skipped.length === 0) return undefined;
  return `Skipped ${skipped.join(", ")}: this workspace is not trusted to run its own settings, hooks and MCP servers. To trust it, add it to trustedWorkspaces in longrein.yaml.`;
}

function sandboxOf({ settings, sandbox }: Context, workspace: string, skills: readonly Skill[]): EngineSpec["sandbox"] {
  if (!sandbox.on) return undefined;
  const { home, checkpointsPath, workspacesRoot, configFiles, model } = settings;
  const userHomes = new Set([settings.env.HOME ?? homedir(), homedir()]);
  const credentials = [...userHomes].flatMap((userHome) => CREDENTIAL_PATHS.map((path) => join(userHome, path)));
  const secrets = [...credentials, model.cloudEnv?.GOOGLE_APPLICATION_CREDENTIALS ?? "", home, checkpointsPath].filter(
    existsSync,
  );
  const denyRead = [...secrets, ...(workspace === workspacesRoot ? [] : [workspacesRoot])];
  const isHidden = (path: string): boolean => denyRead.some((folder) => isInside(folder, path));
  return {
    denyRead,
    allowRead: skills.filter(({ scope, folder }) => scope === "global" && isHidden(folder)).map(({ folder }) => folder),
    denyWrite: [...secrets, ...configFiles].filter((path) => isInside(workspace, path) && existsSync(path)),
    allowedDomains: [...settings.sandbox.allowedDomains],
  };
}

export async function planRun(
  context: Context,
  thread: PlannedThread,
  request: Omit<StoredRequest, "prompt">,
): Promise<Plan> {
  const { settings } = context;
  const { overrides = {} } = request;
  const agent = agentNamed(settings, thread.agent);
  // The folder may have gone, or been swapped for a link, since the thread began.
  const workspace = resolveWorkspace(settings.workspacesRoot, thread.workspace, [settings.home]);
  const choice = new ToolChoice(agent, request);
  const skills = chooseSkills(skillsOf(settings, agent, workspace), request.skills);
  const offersSkills = choice.has(SKILL_TOOL) && skills.length > 0;
  const servers = await serversOf(context, agent, thread.user_id);
  const output = request.outputSchema && (await outputContract(request.outputSchema));
  const trusted = isTrusted(settings, workspace);
  const codes = CODING_TOOLS.some((tool) => agent.tools.includes(tool));
  // The engine reads a trusted workspace's CLAUDE.md itself.
  const instructions = codes && !trusted ? readInstructions(workspace, { hidden: [settings.home] }) : undefined;
  const prompt = [
    agent.systemPrompt,
    overrides.instructions,
    instructions && `# The workspace's own instructions\n${instructions}`,
    offersSkills && skillListing(skills),
    thread.preamble && fromJson<string>(thread.preamble),
  ];
  return {
    agent,
    choice,
    skills,
    output,
    maxTurns: request.maxTurns ?? agent.maxTurns,
    policyContext: policyContextOf(context, agent, workspace, skills),
    spec: {
      workspace,
      model: overrides.model ?? agent.model,
      systemPrompt: { text: prompt.filter(Boolean).join("\n\n"), alone: !codes && agent.systemPrompt !== undefined },
      tools: choice.builtIn.filter((tool) => !HOSTED.includes(tool)),
      mcpServers: Object.fromEntries(Object.entries(servers.external).filter(([name]) => choice.mayUseServer(name))),
      trusted,
      // It covers only commands, and takes time to set up.
      sandbox: choice.has("Bash") ? sandboxOf(context, workspace, skills) : undefined,
      cloudEnv: overrides.call ? undefined : settings.model.cloudEnv,
    },
    tools: [
      ...(choice.has("ListDir") ? [listDirTool(workspace)] : []),
      ...(offersSkills ? [skillTool(skills)] : []),
      ...servers.tools.filter(({ definition }) => choice.has(definition.name)),
      ...(output ? [output.tool] : []),
    ],
  };
}
