// A tenant knows its folders by paths that are relative to its root, and is not told where the server keeps them.
import { join } from "node:path";
import { isInside, realPathSoFar } from "../../util/paths.js";
import type { Settings } from "../settings/types.js";
import { folderOfTenant, rootOf, type TenantName } from "./root.js";

/** What people, models and tools wrote stays as they wrote it. */
const VERBATIM = new Set(
  "content delta description diff hunks input inputs instructions metadata output patch prompt text title value".split(
    " ",
  ),
);

/** Each folder of the server's that a tenant has files in, with what the tenant calls it. */
function namesFor(settings: Settings, tenant: string): [folder: string, name: string][] {
  return [
    [rootOf(settings, tenant), "."],
    [folderOfTenant(settings, tenant), "@tenant"],
    [realPathSoFar(settings.tenantsPath), "@tenants"],
    [realPathSoFar(settings.copiesPath), "@copies"],
  ];
}

/** The server's path for one of the `@` names that a tenant was given. Any other is left as it is. */
export function pathOnServer(settings: Settings, tenant: TenantName, path: string): string {
  const [folder, name = ""] =
    (tenant &&
      namesFor(settings, tenant)
        .slice(1)
        .find(([, each]) => isInside(each, path))) ||
    [];
  return folder === undefined ? path : join(folder, path.slice(name.length));
}

/** Rewrites JSON that a tenant is sent. The operator's is left as it is. */
export function pathsShownTo(settings: Settings, tenant: TenantName): (json: string) => string {
  if (!tenant) return (json) => json;
  const names = namesFor(settings, tenant);
  const inJson = names.map(([folder]) => JSON.stringify(folder).slice(1, -1));
  const shown = (text: string): string =>
    names.reduce(
      (so, [folder, name]) => so.replaceAll(`${folder}/`, name === "." ? "" : `${name}/`).replaceAll(folder, name),
      text,
    );
  const rewritten = (value: unknown): unknown => {
    if (typeof value === "string") return shown(value);
    if (Array.isArray(value)) return value.map(rewritten);
    if (typeof value !== "object" || value === null) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, each]) => [key, VERBATIM.has(key) ? each : rewritten(each)]),
    );
  };
  return (json) =>
    inJson.some((folder) => json.includes(folder)) ? JSON.stringify(rewritten(JSON.parse(json))) : json;
}

/** The same for a value. */
export function shownTo<T>(settings: Settings, tenant: TenantName, value: T): T {
  return tenant ? JSON.parse(pathsShownTo(settings, tenant)(JSON.stringify(value))) : value;
}
