import type { Topics } from "../../engine/topics.js";
import { tierIn } from "../../policy/tool-tiers.js";
import type { Toolbox } from "../../policy/tools.js";
import type { ClientTool } from "../../protocol/client-tools.js";
import { LongreinError } from "../../protocol/errors.js";
import type { StoredRequest } from "../../store/records.js";
import { namesMcpTool, onlyTools, TOOLS_TOPIC } from "../../util/notes.js";
import type { Agent } from "../settings/types.js";
import { OUTPUT_TOOL } from "../tools/structured-output.js";

/**
 * Which of its agent's tools one run has. The engine is given them all, since a shorter list would void the model's
 * cache. The model is told of a narrower choice in a message, and the gate holds it to that.
 */
export class ToolChoice {
  /** The agent's, and then the request's own. */
  readonly ofClient: readonly ClientTool[];
  /** The engine's, of those that belong to no MCP server. */
  readonly #builtIn: readonly string[];
  readonly #narrowed: readonly string[] | undefined;
  readonly #isSoleCall: boolean;

  constructor(
    private readonly tools: Toolbox,
    private readonly agent: Agent,
    private readonly request: Pick<StoredRequest, "tools" | "clientTools" | "needs">,
    /** No door can add WebFetch to a tenant's tools. */
    isTenants = false,
  ) {
    const { work, gate } = request.needs ?? {};
    const offered = [...agent.tools, ...(gate?.allowPublicFetch && !isTenants ? ["WebFetch"] : [])];
    this.#isSoleCall = work?.kind === "call";
    this.#builtIn = work?.kind === "call" ? [work.name] : [...new Set(offered.filter((name) => !isMcp(name)))];
    const brought = request.clientTools ?? [];
    const ofAgent = agent.clientTools.filter(({ name }) => !brought.some((tool) => tool.name === name));
    this.ofClient = this.#isSoleCall ? [] : [...ofAgent, ...brought];
    const named = request.tools && [...request.tools, ...brought.map(({ name }) => name)];
    this.#narrowed = this.#isSoleCall ? undefined : named?.map((name) => this.#spelt(name));
  }

  /** Those that the engine provides itself. */
  get ofEngine(): string[] {
    return this.#builtIn.filter((name) => (this.tools.get(name)?.runsIn ?? "engine") === "engine");
  }

  /** A call that is made with no model has no use for them. */
  get needsServers(): boolean {
    return !this.#isSoleCall;
  }

  topicsFor(trusted: boolean): Topics {
    const lacking = this.lacking(trusted).map((name) => this.#spelt(name));
    const names = this.#narrowed?.filter((name) => !lacking.includes(name));
    return names ? { [TOOLS_TOPIC]: onlyTools(names) } : {};
  }

  /** The entries of the request's `tools` that give the run nothing. A `trusted` workspace may have servers of its own. */
  lacking(trusted: boolean): string[] {
    const { tools, agent } = this;
    const servers = [...Object.keys(agent.mcpServers), ...agent.ownServers];
    const hasOthers = trusted || servers.some((name) => !agent.ownServers.includes(name));
    const gives = (entry: string): boolean => {
      if (this.#isClients(entry)) return true;
      if (entry.startsWith("mcp__"))
        return trusted || servers.some((name) => `${entry}__`.startsWith(`mcp__${name}__`));
      const spec = tools.find(entry);
      if (spec?.server) return servers.includes(spec.server) && this.has(`mcp__${spec.server}__${spec.name}`);
      if (spec) return spec.name === OUTPUT_TOOL || this.has(spec.name);
      // Only a third party's server knows the bare names of its tools.
      return hasOthers && /^[\w.-]+$/.test(entry) && (/^[a-z]/.test(entry) || !tools.nearest(entry));
    };
    return (this.request.tools ?? []).filter((entry) => !gives(entry));
  }

  /** Throws if the request names what is no tool at all, or brings one whose name is taken. */
  check(trusted: boolean): void {
    for (const { name } of this.request.clientTools ?? []) {
      const clash = this.tools.clashOf(name);
      if (clash) throw new LongreinError("invalid", "tool_name_taken", `clientTools: ${clash}`);
    }
    const unknown = this.lacking(trusted).find((entry) => !entry.startsWith("mcp__") && !this.tools.find(entry));
    if (unknown !== undefined)
      throw new LongreinError("invalid", "unknown_tool", `tools: ${this.tools.unknown(unknown)}`);
  }

  /** Whether the engine is given the tool. */
  lists(tool: string): boolean {
    if (this.#isClients(tool)) return true;
    if (!isMcp(tool)) return this.#builtIn.includes(this.#nameOf(tool));
    if (tierIn(this.agent.toolTiers ?? {}, tool) === "forbidden") return false;
    // An agent has every tool of its servers, unless it names some of that server's.
    const named = this.agent.tools.filter((entry) => entry.startsWith(`mcp__${tool.split("__")[1]}__`));
    return named.length === 0 || named.some((entry) => namesMcpTool(entry, tool));
  }

  /** Whether the run may call it. */
  has(tool: string): boolean {
    const names = (entry: string): boolean => (isMcp(tool) ? namesMcpTool(entry, tool) : entry === this.#nameOf(tool));
    return this.lists(tool) && (this.#narrowed?.some(names) ?? true);
  }

  #isClients(tool: string): boolean {
    return this.ofClient.some(({ name }) => name === tool);
  }

  /** The proper name of what a request wrote. */
  #spelt(written: string): string {
    return this.#isClients(written) ? written : (this.tools.find(written)?.name ?? written);
  }

  #nameOf(tool: string): string {
    return this.tools.get(tool)?.name ?? tool;
  }
}

function isMcp(tool: string): boolean {
  return tool.startsWith("mcp__");
}
