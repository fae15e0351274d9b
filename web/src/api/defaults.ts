import { useAgents, useInfo, useWorkspaces } from "./queries.js";

/** The first wish that the token may have, or else the first thing that it may. Until the list comes, any wish goes. */
function choose(wishes: (string | undefined)[], offered: string[] | undefined): string | undefined {
  return wishes.find((wish) => wish && (offered?.includes(wish) ?? true)) ?? offered?.[0];
}

/** The workspace that a screen begins with. */
export function useDefaultFolder(lastUsed?: string): string {
  const info = useInfo().data;
  const root = info?.workspacesRoot ?? ".";
  const offered = useWorkspaces().data?.map(({ path }) => path);
  return choose([lastUsed, info?.demo?.workingDirectory, root], offered) ?? root;
}

/** The agent that a screen begins with. */
export function useDefaultAgent(lastUsed?: string): string {
  const offered = useAgents().data?.map(({ name }) => name);
  return choose([lastUsed, useInfo().data?.demo?.agent, "default"], offered) ?? "default";
}
