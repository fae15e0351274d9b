import type { Command } from "commander";
import type { ToolSpec } from "../policy/tools.js";
import type { Actor } from "../runtime/actor.js";
import type { Context } from "../runtime/context.js";
import type { CoreApi, ExtensionApis } from "../runtime/core.js";
import type { RunHooks } from "../runtime/plan/hooks.js";
import type { AgentExtras } from "../runtime/settings/agents.js";
import type { SettingsReader } from "../runtime/settings/source.js";
import type { ExtensionSettings, Settings } from "../runtime/settings/types.js";
import type { Door } from "../server/door.js";

/** Ends background work, and resolves when it has ended. */
export type Stop = () => Promise<void>;

/**
 * A feature that the core does not name. It is internal: exporting it would be a promise. Every command of the CLI
 * loads every extension's description, so that file imports little, and the rest only when it is asked for.
 */
export interface Extension extends AgentExtras {
  tools?: readonly ToolSpec[];
  /** Called by `loadSettings`, for the fields that it adds to `ExtensionSettings`. A throw refuses the settings. */
  settings?(
    reader: SettingsReader,
  ): Partial<ExtensionSettings & Pick<Settings, "secrets" | "shownFolders" | "surveys">>;
  /** Called once as a runtime opens, before any run. It starts nothing. If it throws, the runtime does not open. */
  open?(context: Context): OpenExtension | Promise<OpenExtension>;
  /** Called once as an HTTP server starts. If it throws, the server does not start. */
  serve?(): Promise<ServedExtension>;
  /** A module that is a `CommandsModule`. It is not imported, since commands open runtimes, which need this list. */
  commands?: URL;
}

/** An extension's part in one runtime. */
export interface OpenExtension extends RunHooks {
  /**
   * Called by each `core.as(actor)`, so it only binds and must not throw. It gives the parts that it adds to
   * `ExtensionApis`, whose methods check the actor's rights themselves.
   */
  api?(actor: Actor, core: CoreApi): Partial<ExtensionApis>;
  /** Those parts that `createRuntime` gives out too. `Runtime` declares them. */
  embedded?: readonly (keyof ExtensionApis)[];
  /** Called in every process once its runtime is open, and stopped after runs have drained. It must not throw. */
  start?(): Stop;
}

/** An extension's part in one HTTP server. */
export interface ServedExtension {
  /** Called at the first request, to add routes with `route()`. It must not throw. */
  routes?(door: Door): void;
  /** Called once the server listens, for work that a short-lived process should not do. It must not throw. */
  start?(door: Door): Stop;
}

export interface CommandsModule {
  /** Called as the CLI starts, whatever the command. `mcp` is `longrein mcp`. What an action throws sets the exit code. */
  registerCommands(program: Command, mcp: Command): void;
}
