import { basename, join, resolve } from "node:path";
import type { SetupItem } from "../../../protocol/setup.js";
import { isFolder } from "../../../util/paths.js";
import { type Command, commandsAt } from "../commands.js";
import { isThere, SetupFiles } from "../files.js";
import { type Subagent, subagentsAt } from "../subagents.js";
import { type Hook, readHooks } from "./hooks.js";
import { JsonPart } from "./json-file.js";

const MANIFEST = ".claude-plugin/plugin.json";
const USUAL_PLACES = {
  commands: "commands",
  agents: "agents",
  skills: "skills",
  hooks: "hooks/hooks.json",
  mcpServers: ".mcp.json",
} as const;
type Part = keyof typeof USUAL_PLACES;

const WITHOUT_EFFECT = {
  keys: ["lspServers", "outputStyles", "userConfig", "dependencies", "monitors", "channels", "settings"],
  files: [".lsp.json", "output-styles", "monitors", "settings.json", "bin", "CLAUDE.md"],
};

/** Puts a plugin's folder into one of its texts. */
export function withPluginRoot(text: string, folder: string): string {
  return text.replace(/\$\{CLAUDE_PLUGIN_ROOT\}/g, () => folder);
}

/** A Claude Code plugin's folder. Each part is read when it is asked for, and what became of it is noted in `files`. */
export class Plugin {
  readonly files: SetupFiles;
  readonly #manifest: JsonPart | undefined;

  constructor(
    readonly name: string,
    folder: string,
  ) {
    const files = new SetupFiles(folder, { called: "plugin" });
    const path = join(files.workspace, MANIFEST);
    this.files = files;
    this.#manifest = isThere(path) ? files.attempt("plugin", path, () => JsonPart.read(files, path)) : undefined;
  }

  get folder(): string {
    return this.files.workspace;
  }

  /** Named `PLUGIN:COMMAND`. */
  commands(): Command[] {
    return commandsAt(this.files, this.#pathsOf("commands"), `${this.name}:`).map((command) => ({
      ...command,
      plugin: this.name,
      body: withPluginRoot(command.body, this.folder),
    }));
  }

  /** Named `PLUGIN:SUBAGENT`. */
  subagents(): Record<string, Subagent> {
    const paths = this.#pathsOf("agents").flatMap((path) => this.files.markdownAt("subagent", path));
    const subagents = subagentsAt(this.files, paths, "It has no effect in a plugin's subagent.", `${this.name}:`);
    for (const subagent of Object.values(subagents)) subagent.prompt = withPluginRoot(subagent.prompt, this.folder);
    return subagents;
  }

  skillFolders(): string[] {
    return this.#pathsOf("skills");
  }

  hooks(): Hook[] {
    const fill = (text: string): string => withPluginRoot(text, this.folder);
    return this.#configsOf("hooks", "hook").flatMap((config) => readHooks(this.files, config, fill));
  }

  /** By their own names, as they are written. */
  servers(): [string, JsonPart][] {
    return this.#configsOf("mcpServers", "mcp_server").flatMap(
      (config) => (config.get("mcpServers") ?? config).entries,
    );
  }

  /** Notes what it has besides the parts above, or that it has none of them. */
  noteTheRest(): void {
    const { files, folder, name } = this;
    const manifest = join(folder, MANIFEST);
    const ownName = this.#manifest?.get("name");
    if (ownName && ownName.value !== name) {
      const detail = `It calls itself ${ownName.text}, so its texts may name parts that are here ${name}:NAME. Give it its own name in the settings.`;
      files.note("plugin", manifest, "skipped", detail, ownName.line);
    }
    for (const [key, { line }] of this.#manifest?.entries ?? [])
      if (WITHOUT_EFFECT.keys.includes(key)) files.note("plugin", manifest, "skipped", `${key} has no effect.`, line);
    for (const path of WITHOUT_EFFECT.files.map((file) => join(folder, file)).filter(isThere))
      files.note("plugin", path, "skipped", `A plugin's ${basename(path)} has no effect.`);
    if (this.#manifest || Object.values(USUAL_PLACES).some((place) => isThere(join(folder, place)))) return;
    const advice = isThere(join(folder, ".claude-plugin/marketplace.json"))
      ? "It is a marketplace: add the folder of one of its plugins to `path`."
      : "Check its `path`.";
    files.note("plugin", folder, "skipped", `It has no commands, agents, skills, hooks or MCP servers. ${advice}`);
  }

  /** The part's usual place, and those that the manifest adds. */
  #pathsOf(part: Part): string[] {
    const { files, folder } = this;
    const named = (this.#manifest?.get(part)?.items ?? []).flatMap(({ path: manifest, value, text, line }) => {
      if (typeof value !== "string" && (part === "hooks" || part === "mcpServers")) return [];
      const path = resolve(folder, withPluginRoot(text, folder));
      if (typeof value === "string" && files.boundaryOf(folder).locate(path) !== undefined && isThere(path))
        return path;
      files.note("plugin", manifest, "skipped", `${part}: give the path of a file or folder in the plugin.`, line);
      return [];
    });
    return [...new Set([join(folder, USUAL_PLACES[part]), ...named])].filter(isThere);
  }

  #configsOf(part: Part, kind: SetupItem["kind"]): JsonPart[] {
    const { files } = this;
    const inline = this.#manifest?.get(part)?.items.filter(({ value }) => typeof value !== "string") ?? [];
    const paths = this.#pathsOf(part).filter((path) => !isFolder(path));
    return [...paths.flatMap((path) => files.attempt(kind, path, () => JsonPart.read(files, path)) ?? []), ...inline];
  }
}
