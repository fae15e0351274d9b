// What a plan says of a thread that has no workspace.
import type { Mount } from "../../box/environment.js";
import type { Alias } from "../../box/spec.js";
import { LongreinError } from "../../protocol/errors.js";
import { OWN_PATHS, type OwnPart } from "../../protocol/own-folder.js";
import { isInside } from "../../util/paths.js";
import { OWN_PARTS, type OwnFolder } from "../../workspaces/own-folder.js";

export function ownFoldersOpenTo(own: OwnFolder): { readableFolders: string[]; writableFolders: string[] } {
  return { readableFolders: [own.pathOf("uploads")], writableFolders: [own.pathOf("outputs"), own.pathOf("user")] };
}

export function ownMountsOf(own: OwnFolder): Mount[] {
  const { readableFolders, writableFolders } = ownFoldersOpenTo(own);
  return [...readableFolders, ...writableFolders].map((path) => ({ path, writable: writableFolders.includes(path) }));
}

export function aliasesOf(own: OwnFolder): Alias[] {
  const covering = Object.values(OWN_PATHS).find((path) => isInside(path, own.top));
  if (covering === undefined) return OWN_PARTS.map((part) => ({ path: OWN_PATHS[part], of: own.pathOf(part) }));
  const message = `A thread with no workspace has a ${covering} of its own, so Longrein cannot keep its files there. The operator can move LONGREIN_HOME, or set LONGREIN_CHECKPOINTS_PATH.`;
  throw new LongreinError("invalid", "box_unavailable", message);
}

/** Only a view can give the folders their fixed paths. */
export function ownFolderPrompt(own: OwnFolder, hasView: boolean): string {
  const at = (part: OwnPart): string => (hasView ? OWN_PATHS[part] : own.pathOf(part));
  return `Your working folder, ${at("workspace")}, belongs to this conversation alone. Files that the user sends are in ${at("uploads")}, which is read-only. Save the files that the user should get back in ${at("outputs")}.`;
}
