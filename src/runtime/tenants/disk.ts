import { measure } from "../../box/limits/disk.js";
import { LongreinError } from "../../protocol/errors.js";
import type { Store } from "../../store/store.js";
import { findTenant, foldersOfThreads, limitsOfTenant } from "../../store/tenants.js";
import type { Context } from "../context.js";
import { copyAt } from "../copies/host.js";
import { ownFolderAt } from "../own-folders.js";
import { folderOfTenant, type TenantName } from "./root.js";

const MB = 2 ** 20;
const TRUSTED_MS = 60_000;
const FOLDERS_AT_ONCE = 500;

/** What one process knows of the room that a tenant's files take. */
interface Tally {
  bytes: number;
  trustedUntil: number;
  measuring?: Promise<void>;
}

const tallies = new WeakMap<Store, Map<string, Tally>>();

function tallyOf(store: Store, tenant: string): Tally {
  const all = tallies.get(store) ?? new Map<string, Tally>();
  const tally = all.get(tenant) ?? { bytes: 0, trustedUntil: 0 };
  tallies.set(store, all.set(tenant, tally));
  return tally;
}

async function recount({ settings, store, sandbox }: Context, tenant: string, tally: Tally): Promise<void> {
  const ofThreads = (await foldersOfThreads(store.db, tenant)).flatMap(
    (cwd) => ownFolderAt(settings, cwd)?.top ?? copyAt(settings, cwd)?.path ?? [],
  );
  const folders = [folderOfTenant(settings, tenant), ...ofThreads];
  let bytes = 0;
  for (let start = 0; start < folders.length; start += FOLDERS_AT_ONCE)
    bytes += (await measure(folders.slice(start, start + FOLDERS_AT_ONCE), Boolean(sandbox.boxPrograms))).bytes;
  tally.bytes = bytes;
  tally.trustedUntil = performance.now() + TRUSTED_MS;
}

/**
 * Throws if the tenant's files would pass its limit with so many bytes more, and otherwise counts those in.
 * After an `"unknown"` amount, as for a copy or a clone, the next call measures anew.
 */
export async function claimDisk(context: Context, tenant: TenantName, adding: number | "unknown"): Promise<void> {
  if (!tenant) return;
  const { diskMb } = limitsOfTenant(await findTenant(context.store.db, tenant), context.settings.tenants);
  if (diskMb === null) return;
  const tally = tallyOf(context.store, tenant);
  const bytes = adding === "unknown" ? 0 : adding;
  const fits = (): boolean => tally.bytes + bytes <= diskMb * MB;
  // A refusal never rests on an old count, so that deleting files helps at once.
  if (!fits() || performance.now() >= tally.trustedUntil) {
    tally.measuring ??= recount(context, tenant, tally).finally(() => {
      tally.measuring = undefined;
    });
    await tally.measuring;
  }
  if (!fits()) {
    const message = `Tenant "${tenant}" has ${Math.ceil(tally.bytes / MB)} MB of files, and may have ${diskMb}. Delete files, threads or workspaces, or ask the operator to raise its diskMb.`;
    throw new LongreinError("conflict", "tenant_disk_full", message);
  }
  tally.bytes += bytes;
  if (adding === "unknown") tally.trustedUntil = 0;
}
