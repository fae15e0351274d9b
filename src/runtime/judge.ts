import { join } from "node:path";
import { loadPolicy, type PolicyContext, type ToolCall } from "../policy/index.js";
import { LongreinError } from "../protocol/errors.js";
import { TIERS, type Verdict } from "../protocol/tiers.js";
import { loadSkills, type Skill } from "../skills/index.js";
import type { RunOverrides } from "../store/records.js";
import type { Context } from "./context.js";
import type { Agent, Settings } from "./settings/types.js";

export const QUESTION_TOOL = "AskUserQuestion";
/** Not a tool of the model's: the sandbox's question whether a command may reach a host. */
export const NETWORK_TOOL = "SandboxNetworkAccess";

export function agentNamed(settings: Settings, name: string): Agent {
  const agent = settings.agents.get(name);
  if (agent) return agent;
  const known = [...settings.agents.keys()].join(", ");
  throw new LongreinError("invalid", "unknown_agent", `There is no agent "${name}". Choose one of: ${known}.`);
}

export function skillsOf(settings: Settings, agent: Agent, workspace: string): Skill[] {
  if (!settings.skills.enabled) return [];
  const { home, skills } = settings;
  const loaded = loadSkills({
    globalPath: skills.globalPath,
    customPath: join(home, "skills"),
    workspace,
    hidden: [home],
  });
  return loaded.skills.filter(({ name }) => agent.skills?.includes(name) ?? true);
}

/** The skills of a run: those that it names, or else all that its agent may use. */
export function chooseSkills(available: readonly Skill[], names: readonly string[] | undefined): Skill[] {
  if (!names?.length) return [...available];
  const known = available.map(({ name }) => name);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown === undefined) return available.filter(({ name }) => names.includes(name));
  const advice = known.length > 0 ? `Choose from: ${known.join(", ")}.` : "This agent has none.";
  throw new LongreinError("invalid", "unknown_skill", `There is no skill "${unknown}". ${advice}`, {
    details: { known },
  });
}

export function policyContextOf(
  { settings, sandbox }: Context,
  agent: Agent,
  workspace: string,
  skills: readonly Skill[],
): PolicyContext {
  return {
    workspace,
    sandbox: sandbox.on,
    workspacesRoot: settings.workspacesRoot,
    home: settings.home,
    userHome: settings.env.HOME,
    protectedFiles: settings.configFiles,
    readableFolders: skills.map(({ folder }) => folder),
    allowedDomains: settings.sandbox.allowedDomains,
    ownServers: agent.ownServers,
  };
}

/** The one place where a call gets its verdict. */
export function judge(
  settings: Settings,
  agent: Agent,
  call: ToolCall,
  place: PolicyContext,
  overrides: RunOverrides = {},
): Verdict {
  // A question is pointless unasked, and the network is the sandbox's business, which stays on.
  if (!settings.policyEnabled && call.tool !== QUESTION_TOOL && call.tool !== NETWORK_TOOL) {
    return { tier: "autonomous", rule: "policy-off", reason: "The policy is turned off (ENABLE_HOOKS=false)." };
  }
  const where = { ...place, allowPublicFetch: overrides.allowPublicFetch };
  const own = agent.policy.judge(call, where);
  const also = overrides.alsoPolicy === undefined ? own : loadPolicy(overrides.alsoPolicy).judge(call, where);
  return TIERS.indexOf(also.tier) > TIERS.indexOf(own.tier) ? also : own;
}
