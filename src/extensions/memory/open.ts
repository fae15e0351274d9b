import type { Context } from "../../runtime/context.js";
import { acrossWorkspaces } from "../../runtime/people/actors.js";
import { ownSubprocess } from "../../runtime/tools/subprocess.js";
import type { OpenExtension } from "../extension.js";
import { memoriesApi } from "./api.js";
import { withoutOthersMemories } from "./own.js";
import { GUIDE, preambleFor } from "./preamble.js";
import type { MemorySocket } from "./socket.js";
import { forgetOwner } from "./store/tables.js";

export function openMemory(context: Context): OpenExtension {
  const { store, closed } = context;
  let socket: Promise<MemorySocket> | undefined;
  const openSocket = (): Promise<MemorySocket> => {
    socket ??= import("./socket.js").then(({ MemorySocket }) => MemorySocket.open(store, closed));
    // The next run tries again.
    socket.catch(() => {
      socket = undefined;
    });
    return socket;
  };
  return {
    api: (actor) => ({
      memories: withoutOthersMemories(memoriesApi(context, acrossWorkspaces(actor)), store.db, actor),
    }),
    embedded: ["memories"],
    erase: ({ tenant, userId }) =>
      store.transaction((trx) => forgetOwner(trx, { tenant: tenant ?? undefined, userId })),
    preamble: async ({ agent, userId }, actor) =>
      agent.memory
        ? preambleFor(store.db, { agent: agent.name, userId: userId ?? "", tenant: actor.tenant }, actor)
        : undefined,
    async contribute({ agent, userId, tenant }) {
      if (!agent.memory) return {};
      const owner = { agent: agent.name, userId: userId ?? "", tenant: tenant ?? undefined };
      // An agent that drives the robot has its memory as a subprocess too.
      if (agent.mcpServers.reachy === "builtin")
        return { prompt: GUIDE, servers: { memory: ownSubprocess("memory", (await openSocket()).envFor(owner)) } };
      const tools = (await import("./tools.js")).memoryTools(store, owner).map(({ definition, call }) => ({
        definition: { ...definition, name: `mcp__memory__${definition.name}` },
        call,
      }));
      return { prompt: GUIDE, tools };
    },
  };
}
