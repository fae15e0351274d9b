import { basename, dirname, join, relative, sep } from "node:path";
import { LongreinError } from "../../protocol/errors.js";
import { Boundary, isInside, realPathSoFar, resolveWorkspace } from "../../util/paths.js";
import type { Settings } from "../settings/types.js";

/** As a row or an actor has it: null or undefined stands for the operator. */
export type TenantName = string | null | undefined;

/** Holds the tenant's root, and whatever else is kept on disk for it. */
export function folderOfTenant({ tenantsPath }: Settings, tenant: string): string {
  return join(realPathSoFar(tenantsPath), tenant);
}

/** The folder that holds the tenant's workspaces, or the operator's. */
export function rootOf(settings: Settings, tenant: TenantName): string {
  return tenant ? join(folderOfTenant(settings, tenant), "workspaces") : settings.workspacesRoot;
}

/** Whose root a real path is in. */
export function tenantAt({ tenantsPath }: Settings, path: string): string | undefined {
  const all = realPathSoFar(tenantsPath);
  return isInside(all, path) ? relative(all, path).split(sep)[0] : undefined;
}

/** The real path of a workspace that a caller names. */
export function workspaceOf(settings: Settings, tenant: TenantName, folder: string): string {
  const root = rootOf(settings, tenant);
  if (tenant && new Boundary(root).locate(folder) === undefined) {
    const message = `${folder} is outside this tenant's folders. Give a path that is relative to its root, such as ".".`;
    throw new LongreinError("invalid", "workspace_outside_root", message);
  }
  return resolveWorkspace(root, folder, [settings.home, settings.tenantsPath]);
}

/** The settings as they hold for a tenant: its own root, nothing trusted, and a policy that cannot be turned off. */
export function settingsOf(settings: Settings, tenant: TenantName): Settings {
  if (!tenant || settings.tenant?.name === tenant) return settings;
  const folder = folderOfTenant(settings, tenant);
  return {
    ...settings,
    tenant: { name: tenant, folder, operatorsRoot: settings.workspacesRoot },
    workspacesRoot: rootOf(settings, tenant),
    // What an extension keeps in the home for the operator, it keeps in a tenant's folder for the tenant.
    shownFolders: settings.shownFolders.map((path) =>
      dirname(path) === settings.home ? join(folder, basename(path)) : path,
    ),
    trustedWorkspaces: [],
    policyEnabled: true,
    demo: undefined,
  };
}

export function contextOf<Shared extends { settings: Settings }>(context: Shared, tenant: TenantName): Shared {
  return tenant ? { ...context, settings: settingsOf(context.settings, tenant) } : context;
}
