import type { Verdict } from "../protocol/tiers.js";
import type { WorkspaceRules } from "./rules/workspace-rules.js";
import type { Toolbox } from "./tools.js";

export interface ToolCall {
  tool: string;
  input: unknown;
}

/** The folders that a thread has to itself in its box. */
export interface OwnFolders {
  home: string;
  /** A verdict must then tell nothing of what the box does not show. */
  confined?: boolean;
  accessTo(path: string): "read" | "write" | undefined;
  /** Where this machine has what the box calls `path`. Undefined if nothing can be there. */
  onHost(path: string): string | undefined;
  /** The folder of this machine's that `path` is a second name for. It is followed like a link. */
  aliasAt?(path: string): string | undefined;
  /** Whether a path of this machine's lies in such a folder. */
  isAliased?(path: string): boolean;
  /** What the box calls a path of this machine's. */
  asShown?(path: string): string;
}

/** Where a call would run. */
export interface PolicyContext {
  workspace: string;
  /** Whether shell commands run inside the sandbox. */
  sandbox: boolean;
  /** The shell's current folder, which lasts from one Bash call to the next. Defaults to the workspace. */
  cwd?: string;
  /** The folder that holds the other workspaces. */
  workspacesRoot?: string;
  /** Longrein's home, which no call may touch. */
  home?: string;
  /** Defaults to the home of the user who runs Longrein. */
  userHome?: string;
  /** The active configuration, which no call may change. */
  protectedFiles?: readonly string[];
  /** Skills and the engine's saved outputs: readable even where they lie inside the home. */
  readableFolders?: readonly string[];
  /** Readable and writable, like the workspace. */
  scratchFolder?: string;
  /** More of the same. */
  writableFolders?: readonly string[];
  /** Set when the call runs in a box. */
  own?: OwnFolders;
  /** Host names; `*.example.org` covers the subdomains. */
  allowedDomains?: readonly string[];
  /** Lets WebFetch reach any public host unasked. */
  allowPublicFetch?: boolean;
  /** The MCP servers that are Longrein's own. Defaults to longrein, and those of `tools`. */
  ownServers?: readonly string[];
  /** The tools that are known. A runtime has more than the engine's. */
  tools?: Toolbox;
  /** The names of the tools that the caller runs. */
  clientTools?: readonly string[];
  /** From the workspace's own `permissions`. */
  workspaceRules?: WorkspaceRules;
}

export interface Policy {
  readonly name: string;
  /** The policy's file and those it extends. Empty for a preset. */
  readonly files: readonly string[];
  /** Rules that do not do what they seem to, as `FILE:LINE: why`. */
  readonly warnings: readonly string[];
  /** Never throws: a call that cannot be judged is forbidden. Reads the disk only to resolve symlinks. */
  judge(call: ToolCall, context: PolicyContext): Verdict;
}
