import type { Environment, Mount } from "./environment.js";

/** A second name in the box, `path`, for a folder of the host's that it shows. No command can rename that folder. */
export interface Alias {
  path: string;
  of: string;
}

/** What a thread may see of the machine. Every path is absolute. */
export interface Sight {
  workspace: string;
  view: Environment["view"];
  /** The operator's choice, and what extensions show. */
  mounts: readonly Mount[];
  /** What git needs besides the workspace, and the hooks, which are read-only. */
  repository: readonly Mount[];
  /** What programs need to run. Never more than is otherwise hidden. */
  toolchains: readonly string[];
  /** Never shown, but for a workspace or a mount inside them. */
  hidden: readonly string[];
  /** Other workspaces and the operator's credentials: hidden unless a mount names that very path. */
  withheld: readonly string[];
  /** Settings files, which stay read-only wherever they lie. */
  readOnly: readonly string[];
  /** For a thread with no workspace: the workspace and some mounts also show at fixed paths, and it works at those. */
  aliases?: readonly Alias[];
  /** For a tenant: nothing outside the box starts in its folders, or looks at the machine on its behalf. */
  confined?: boolean;
  /** A thread's own folder or a tenant's workspace, which commands may fill only to the environment's `diskMb`. */
  metered?: string;
}

/** All that a box is made from. */
export interface BoxSpec {
  sight: Sight;
  environment: Environment;
  /** Whether the workspace's own settings start programs outside the box. */
  trusted: boolean;
}

/** The programs that make a box, by absolute path. */
export type Programs = Record<"bwrap" | "bash" | "socat" | "setsid" | "cat", string>;

/** What commands and the engine call the workspace. */
export function workingFolderOf({ workspace, aliases }: Sight): string {
  return aliases?.find(({ of }) => of === workspace)?.path ?? workspace;
}
