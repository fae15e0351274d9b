import { nearest } from "../util/nearest.js";
import { OUTPUT_TOOL } from "../util/notes.js";
import type { RuleName } from "./findings.js";

export interface FileUse {
  use: "read" | "write" | "list" | "search";
  /** The field that holds a glob, which can lead out of the folder just as the path can. */
  globField?: string;
}

/** All that Longrein knows about a tool. Settings, the policy, the gate and checkpoints ask this, and keep no list. */
export interface ToolSpec {
  /** Without `mcp__SERVER__`. */
  name: string;
  aliases?: readonly string[];
  /** The MCP server of Longrein's own that has it. */
  server?: string;
  /** Who answers a call. The engine is told to provide only its own; a box's are what it asks for a command. */
  runsIn: "engine" | "runtime" | "box" | "client";
  /** A run's first call of such a tool waits for a checkpoint, as does that of an unknown tool. */
  changesFiles: boolean;
  /** Whether agents have it by default, or only if their `tools` name it. With neither, they cannot name it. */
  offered?: "default" | "named";
  /** An agent that has it is a coding agent, and is told the workspace's instructions. */
  coding?: boolean;
  /** The engine's tool that takes its place in a session with no runtime. */
  standIn?: string;
  /** It takes a path, and is judged by where that leads. `pathsOf` gives a call's paths. */
  file?: FileUse;
  /** What a rule such as `WebFetch(domain:example.org)` is compared with. */
  subjectOf?(input: Record<string, unknown>): string | undefined;
  /** The built-in rule, if the input makes no difference. The reason reads "TOOL `does`." */
  rule?: { name: RuleName; does: string };
}

export const HARMLESS: ToolSpec["rule"] = { name: "built-in-tool", does: "changes nothing outside the conversation" };

/** Tools that differ only in name. */
export function alike(names: string, spec: Omit<ToolSpec, "name">): ToolSpec[] {
  return names.split(/\s+/).map((name) => ({ name, ...spec }));
}

export class Toolbox {
  /** The names that an agent's `tools` may hold. */
  readonly offered: readonly string[];
  readonly servers: readonly string[];
  readonly #byName: ReadonlyMap<string, ToolSpec>;

  constructor(readonly all: readonly ToolSpec[]) {
    this.offered = all.filter(({ offered }) => offered).map(({ name }) => name);
    this.servers = [...new Set(all.flatMap(({ server }) => server ?? []))];
    this.#byName = new Map(all.flatMap((spec) => [spec.name, ...(spec.aliases ?? [])].map((name) => [name, spec])));
  }

  /** By its name or an alias. */
  get(name: string): ToolSpec | undefined {
    return this.#byName.get(name);
  }

  /** By its name or an alias, in any letter case. */
  find(written: string): ToolSpec | undefined {
    const wanted = written.trim().toLowerCase();
    return this.get(written) ?? [...this.#byName].find(([name]) => name.toLowerCase() === wanted)?.[1];
  }

  /** The proper name of what a person wrote in an agent's or a step's list of tools. */
  spell(written: string): string | undefined {
    if (/^mcp__[\w-]+(__\*)?$/.test(written)) return written;
    const spec = this.find(written);
    return spec?.offered && spec.name;
  }

  /** Why a client tool cannot have this name. A server's tools are called by their full names, so theirs are free. */
  clashOf(name: string): string | undefined {
    const isTaken = name === OUTPUT_TOOL || (this.#byName.has(name) && !this.get(name)?.server);
    return isTaken ? `"${name}" is the name of a built-in tool. Give yours another.` : undefined;
  }

  /** Why a list of tools cannot hold this. */
  unknown(written: string): string {
    const advice = written.includes("(") ? " What a tool may be used for is a rule of the policy." : "";
    return `unknown tool "${written}". The tools are ${this.offered.join(", ")} and mcp__SERVER__TOOL.${advice}`;
  }

  /** The tool whose name this looks like a slip for. */
  nearest(written: string): string | undefined {
    return nearest(
      written,
      this.all.map(({ name }) => name),
    );
  }
}
