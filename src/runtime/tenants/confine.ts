// What a tenant's run has less than the operator's.
import type { Environment } from "../../box/environment.js";
import { isRecord } from "../../protocol/errors.js";
import { isPrivateHost } from "../../util/hosts.js";
import type { Context } from "../context.js";
import type { Contribution } from "../plan/hooks.js";
import { refusalOfModel } from "../plan/models.js";
import type { Plan } from "../plan/types.js";
import type { Agent } from "../settings/types.js";

type Server = Agent["mcpServers"][string];

export function isPublicDomain(domain: string): boolean {
  return !isPrivateHost(domain.replace(/^\*\./, "any."));
}

/** One of the settings' agents, without what its environment would lend of the server's. */
export function confined(agent: Agent): Agent {
  const environment: Environment = {
    ...agent.environment,
    env: {},
    credentials: [],
    mounts: [],
    view: "system",
    allowedDomains: agent.environment.allowedDomains.filter(isPublicDomain),
    privateHosts: [],
  };
  return { ...agent, environment };
}

const WHY_WITHHELD = {
  unboxed: "this server has no sandbox for a tenant's programs",
  fetch: "it fetches from the server's own network. A command can fetch a page",
  device: "it works the operator's own equipment",
};
type Cause = keyof typeof WHY_WITHHELD;

function againstTool({ sandbox }: Context, name: string): Cause | undefined {
  // The engine looks the name up again after the gate has, and may be given a private address then.
  if (name === "WebFetch") return "fetch";
  return name === "Bash" && !sandbox.boxPrograms ? "unboxed" : undefined;
}

function againstServer({ settings, sandbox }: Context, name: string, server: Server): Cause | undefined {
  if (server === "builtin") return settings.builtInServers[name] === "default" ? undefined : "device";
  // With no box, a program would start among the tenant's files.
  return !sandbox.boxPrograms && ("command" in server || server.adapt) ? "unboxed" : undefined;
}

/** The agent without the tools and servers that no tenant's run has, whoever gave them to it. */
export function withinTenancy(context: Context, agent: Agent): { agent: Agent; notices: string[] } {
  if (!context.settings.tenant) return { agent, notices: [] };
  const lost = new Map<Cause, string[]>();
  const keeps = (what: string, cause: Cause | undefined): boolean => {
    if (cause) lost.set(cause, [...(lost.get(cause) ?? []), what]);
    return !cause;
  };
  const tools = agent.tools.filter((name) => keeps(name, againstTool(context, name)));
  const servers = Object.entries(agent.mcpServers).filter(([name, server]) =>
    keeps(`the server ${name}`, againstServer(context, name, server)),
  );
  return {
    agent: { ...agent, tools, mcpServers: Object.fromEntries(servers) },
    notices: [...lost].map(([cause, names]) => `This run goes on without ${names.join(", ")}: ${WHY_WITHHELD[cause]}.`),
  };
}

/** A tenant writes its subagents' files, and must not get a model that way which the operator has kept from it. */
export function withOwnModelsOnly(agent: Agent, subagentFor: Plan["subagentFor"]): Contribution {
  return {
    refusalOf({ tool, input }) {
      if (tool !== "Agent" || !isRecord(input)) return undefined;
      const model = String(input.model || subagentFor(input)?.model || "inherit");
      return model === "inherit" ? undefined : refusalOfModel(agent, model)?.message;
    },
  };
}
