import { isAbsolute, join, normalize } from "node:path";
import type { Environment } from "../../box/environment.js";
import { isFolder, isInside, realPathSoFar } from "../../util/paths.js";
import { type Env, resolvePath } from "./environment.js";
import type { Config } from "./schema.js";
import { faultAt, type Source } from "./source.js";
import type { PluginSource } from "./types.js";
import { expandVariables } from "./variables.js";

/** It becomes part of the names of MCP tools, which have 64 characters in all. */
const PLUGIN_NAME = /^(?!.*__)[A-Za-z0-9](?:[\w-]{0,38}[A-Za-z0-9])?$/;

interface Surroundings {
  env: Env;
  home: string;
  root: string;
  environments: ReadonlyMap<string, Environment>;
}

/** Those of the strongest source that has any. Nothing is fetched. */
export function readPlugins(sources: readonly Source[], around: Surroundings): Map<string, PluginSource> {
  const source = sources.findLast(({ config }) => config.plugins);
  const plugins = new Map(
    source &&
      Object.entries(source.config.plugins ?? {}).map(([name, entry]) => [name, read(name, entry, source, around)]),
  );
  for (const each of sources) {
    for (const [agent, fields] of Object.entries(each.config.agents ?? {})) {
      const index = fields?.plugins?.findIndex((name) => !plugins.has(name)) ?? -1;
      const advice = plugins.size > 0 ? `Choose from: ${[...plugins.keys()].join(", ")}.` : "Name it under plugins.";
      if (index >= 0) throw faultAt(each, ["agents", agent, "plugins", index], `there is no such plugin. ${advice}`);
    }
  }
  return plugins;
}

function read(
  name: string,
  entry: NonNullable<Config["plugins"]>[string],
  source: Source,
  { env, home, root, environments }: Surroundings,
): PluginSource {
  const at = ["plugins", name];
  if (!PLUGIN_NAME.test(name)) throw faultAt(source, at, "use up to 40 letters, digits, - and single _ in its name.");
  const { path, git, commit } = typeof entry === "string" ? { path: entry, git: undefined, commit: undefined } : entry;
  const pin = "Write { git: ADDRESS, commit: ID }, with the whole id from `git rev-parse`: a branch or a tag can move.";
  if (git !== undefined) {
    if (!/^[\da-f]{40}$/i.test(commit ?? "")) throw faultAt(source, at, `it needs a commit of 40 digits. ${pin}`);
    const inside = normalize(path ?? ".");
    if (isAbsolute(inside) || inside.split(/[\\/]/).includes(".."))
      throw faultAt(source, [...at, "path"], "give a folder inside the repository, such as plugins/review.");
    const address = expandVariables(git, source, [...at, "git"], env);
    const id = String(commit).toLowerCase();
    const checkout = join(realPathSoFar(home), "plugins", id);
    return {
      name,
      folder: join(checkout, inside, "."),
      git: {
        address: address.includes(":") ? address : resolvePath(env, source.baseDir, address),
        commit: id,
        checkout,
      },
    };
  }

  if (path === undefined || commit !== undefined || /^[\w+]+:\/\/|^[\w.-]+@[\w.-]+:/.test(path))
    throw faultAt(source, at, `give it a folder, or a git address at a commit. ${pin}`);
  const named = resolvePath(env, source.baseDir, path);
  if (!isFolder(named)) throw faultAt(source, at, `${named} is not a folder.`);
  const folder = realPathSoFar(named);
  const mounts = [...environments.values()].flatMap((environment) => environment.mounts);
  const writable = [root, ...mounts.flatMap((mount) => (mount.writable ? realPathSoFar(mount.path) : []))];
  // Its MCP servers run outside the sandbox.
  const isOpen = (each: string): boolean => [named, folder].some((way) => isInside(each, way) || isInside(way, each));
  const open = isInside(home, named) && isInside(realPathSoFar(home), folder) ? undefined : writable.find(isOpen);
  if (open === undefined) return { name, folder, git: undefined };
  throw faultAt(
    source,
    at,
    `agents can write in ${open}, and so could change it. Move it elsewhere, or name it by git and commit.`,
  );
}
