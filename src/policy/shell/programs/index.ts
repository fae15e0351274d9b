import type { Program } from "../invocation.js";
import { BUILTINS } from "./builtins.js";
import { FILE_CHANGERS } from "./file-changers.js";
import { FINDERS } from "./finders.js";
import { GIT } from "./git.js";
import { INTERPRETERS } from "./interpreters.js";
import { NETWORK_CLIENTS } from "./network.js";
import { PRINTERS } from "./printers.js";
import { READERS } from "./readers.js";
import { RUNNERS } from "./runners.js";
import { SHELLS } from "./shells.js";
import { STREAM_EDITORS } from "./stream-editors.js";
import { SYSTEM_TOOLS } from "./system.js";
import { WRAPPERS } from "./wrappers.js";

/** The programs whose arguments the policy understands. Any other one needs the sandbox. */
export const PROGRAMS: ReadonlyMap<string, Program> = new Map(
  [
    SYSTEM_TOOLS,
    SHELLS,
    FILE_CHANGERS,
    NETWORK_CLIENTS,
    BUILTINS,
    WRAPPERS,
    RUNNERS,
    INTERPRETERS,
    FINDERS,
    GIT,
    READERS,
    PRINTERS,
    STREAM_EDITORS,
  ].flatMap(Object.entries<Program>),
);
