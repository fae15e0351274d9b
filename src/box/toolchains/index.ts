import { delimiter, dirname, join } from "node:path";
import type { OperatorEnv } from "../environment.js";
import { foldersToShow } from "./folders.js";
import { javaOptions } from "./java.js";
import { installationsOf, managerFiles } from "./managers.js";
import { mirrorFiles } from "./mirrors.js";
import { Operator } from "./operator.js";
import { passedVariables } from "./variables.js";

export interface Place {
  /** The thread's home, as the box sees it. The folder around it is the box's own too. */
  home: string;
  proxy: { host: string; port: number };
}

export interface Toolchains {
  /** PATH included. */
  env: Record<string, string>;
  /**
   * What these programs need of the machine, to be shown read-only. Each exists, is no link and lies in no other.
   * Some are single files: a folder that holds a file of tokens is given as its other entries.
   */
  folders: string[];
  /** Written to a new thread's home once. The paths are relative to it. */
  homeFiles: Record<string, string>;
}

/** Where global installs put their programs, in the thread's home. */
const OWN_PROGRAMS = [".local/bin", ".cargo/bin", "go/bin"];

/** What makes the operator's programs work under another home. It only reads files, and skips those that it cannot. */
export function toolchainsOf(operatorEnv: OperatorEnv, place: Place): Toolchains {
  const operator = new Operator(operatorEnv);
  const installations = installationsOf(operator);
  const path = operator.path();
  // Where Longrein itself runs in a box, its PATH names that box's folders, whose places the new box needs.
  const ownPaths = `${dirname(place.home)}/`;
  return {
    env: {
      ...passedVariables(operatorEnv),
      ...installations.env,
      PATH: [...OWN_PROGRAMS.map((folder) => join(place.home, folder)), ...path].join(delimiter),
      // In a new home, even `npm test` would look for a newer npm, and so ask a person about the registry.
      npm_config_update_notifier: "false",
      PNPM_HOME: join(place.home, ".local/bin"),
      JAVA_TOOL_OPTIONS: javaOptions(place.home, place.proxy),
      ...(installations.env.PYENV_ROOT && { PYENV_HOOK_PATH: join(place.home, ".config/pyenv.d") }),
    },
    folders: foldersToShow(operator, path, installations.folders).filter((folder) => !folder.startsWith(ownPaths)),
    homeFiles: { ...managerFiles(operator), ...mirrorFiles(operator, place.home) },
  };
}
