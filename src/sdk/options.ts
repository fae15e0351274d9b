import { homedir } from "node:os";
import { join } from "node:path";
import { readMcpFile } from "./mcp-file.js";
import { forOneConnection } from "./tools.js";
import type { Environment, Transport } from "./transport.js";
import type { McpServerConfig, Options } from "./upstream.js";

/** Everything that the official SDK takes, and the additions below. */
export interface ClaudeAgentOptions extends Omit<Options, "mcpServers" | "env"> {
  /** The engine to run. If it is missing, no other is tried. */
  cliPath?: string;
  /** Merged over this process's environment; `undefined` removes a variable. */
  env?: Environment;
  /** With `false`, the engine gets `env` alone. */
  inheritEnv?: boolean;
  /** The longest line that the engine may send, in bytes. 128 MiB by default. */
  maxBufferSize?: number;
  /** Servers by name, or the path (relative to `cwd`) of a file like `.mcp.json`. */
  mcpServers?: Record<string, McpServerConfig> | string;
  /** Replaces the child process. */
  transport?: Transport;
  /** How long the engine may take to start. One minute by default. */
  connectTimeoutMs?: number;
  /** Ends the connection and the engine, as `abortController` does. */
  signal?: AbortSignal;
}

export function environmentFor({ env = {}, inheritEnv = true }: ClaudeAgentOptions): Environment {
  // Windows ignores the case of names, so a given PATH must replace an inherited Path.
  const fold = (name: string): string => (process.platform === "win32" ? name.toUpperCase() : name);
  // CLAUDECODE says that this process runs inside an engine, which is not true of the new one.
  const replaced = new Set([...Object.keys(env), "CLAUDECODE"].map(fold));
  const inherited = inheritEnv ? Object.entries(process.env).filter(([name]) => !replaced.has(fold(name))) : [];
  return Object.fromEntries([...inherited, ...Object.entries(env)].filter(([, value]) => value !== undefined));
}

/** What the SDK does only for the engine that it ships, which it cannot recognise behind a transport. */
function forEngineVersion(options: ClaudeAgentOptions): Pick<Options, "extraArgs" | "settingsDelivery"> {
  const { cliPath, pathToClaudeCodeExecutable, spawnClaudeCodeProcess, transport, extraArgs } = options;
  const isBundled = !(cliPath || pathToClaudeCodeExecutable || spawnClaudeCodeProcess || transport);
  // A resumed engine can start on a deferred call by itself, so it must learn of the hooks first.
  const awaitsHooks = isBundled && Boolean(options.resume || options.continue);
  return {
    extraArgs: awaitsHooks ? { "await-initialize": null, ...extraArgs } : extraArgs,
    // Other users of the machine can read a command line, but an older engine takes settings no other way.
    settingsDelivery: options.settingsDelivery ?? (isBundled && !extraArgs?.settings ? "initialize" : "argv"),
  };
}

/** The official SDK's options for these. Use them at once: they reserve in-process servers that are free now. */
export function toUpstreamOptions(options: ClaudeAgentOptions): Options {
  const { cliPath, inheritEnv, maxBufferSize, transport, connectTimeoutMs, signal, mcpServers, ...shared } = options;
  const env = environmentFor(options);
  // The SDK looks for transcripts to mirror under our home, and silently finds none when the engine has another.
  const home = process.platform === "win32" ? env.USERPROFILE : env.HOME;
  if (options.sessionStore && home && home !== homedir()) env.CLAUDE_CONFIG_DIR ??= join(home, ".claude");
  const servers = typeof mcpServers === "string" ? readMcpFile(mcpServers, options.cwd) : mcpServers;
  return {
    ...shared,
    ...forEngineVersion(options),
    env,
    mcpServers:
      servers && Object.fromEntries(Object.entries(servers).map(([name, server]) => [name, forOneConnection(server)])),
    // The connection handles aborts, and the transport chooses the program.
    abortController: undefined,
    pathToClaudeCodeExecutable: "claude",
    executableArgs: undefined,
  };
}
