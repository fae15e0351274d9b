import { join } from "node:path";
import { realPathSoFar, resolveWorkspace } from "../../util/paths.js";
import type { Settings } from "../settings/types.js";

/** As a row or an actor has it: null or undefined stands for the operator. */
export type TenantName = string | null | undefined;

/** The folder that holds the tenant's workspaces, or the operator's. */
export function rootOf(settings: Settings, tenant: TenantName): string {
  return tenant ? join(realPathSoFar(settings.tenantsPath), tenant, "workspaces") : settings.workspacesRoot;
}

/** The real path of a workspace that a caller names. */
export function workspaceOf(settings: Settings, tenant: TenantName, folder: string): string {
  return resolveWorkspace(rootOf(settings, tenant), folder, [settings.home, settings.tenantsPath]);
}
