// What a tenant's run has less than the operator's.
import type { Environment } from "../../box/environment.js";
import { isPrivateHost } from "../../util/hosts.js";
import type { Context } from "../context.js";
import type { Agent } from "../settings/types.js";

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

/** With no box a tenant runs no command, and no server that is a program, since that would start among its files. */
export function withoutPrograms({ settings, sandbox }: Context, agent: Agent): { agent: Agent; notices: string[] } {
  if (!settings.tenant || sandbox.boxPrograms) return { agent, notices: [] };
  const servers = Object.entries(agent.mcpServers);
  const programs = servers.filter(([, server]) => server !== "builtin" && ("command" in server || server.adapt));
  const lost = [...agent.tools.filter((name) => name === "Bash"), ...programs.map(([name]) => `the server ${name}`)];
  return {
    agent: {
      ...agent,
      tools: agent.tools.filter((name) => name !== "Bash"),
      mcpServers: Object.fromEntries(servers.filter((entry) => !programs.includes(entry))),
    },
    notices:
      lost.length > 0
        ? [`This run goes on without ${lost.join(", ")}: this server has no sandbox for a tenant's programs.`]
        : [],
  };
}
