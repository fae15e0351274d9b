import type { Line } from "./line.js";
import { type Scope, withVariable } from "./scope.js";
import { UNKNOWN } from "./text.js";

/** Variables that change only how output looks. */
const COSMETIC = /^(LC_\w+|LANG|LANGUAGE|TZ|TERM|COLUMNS|LINES|NO_COLOR|FORCE_COLOR|CLICOLOR|CI|IFS)$/;
/** Variables that are exported already, or that the shell itself obeys, so that even a plain assignment has an effect. */
const ALWAYS_IN_FORCE = /^(\w*PATH|HOME|ENV|SHELL\w*|BASH\w*|PS4|GLOBIGNORE|PROMPT_COMMAND|(LD|DYLD|GIT|XDG)_\w+)$/;
/** Variables that hold a command for some program to run. */
const HOLDS_COMMAND = /^(\w*PAGER|\w*EDITOR|VISUAL|PROMPT_COMMAND|GIT_SSH_COMMAND|GIT_EXTERNAL_DIFF|\w+_ASKPASS)$/;

/** Sets a variable, and reports it if it could make a harmless program do something else. */
export function assign(line: Line, scope: Scope, name: string, value: string, reach: "local" | "exported"): Scope {
  line.spend(1, scope.variables.size * 16);
  const isPlainPager = name.endsWith("PAGER") && (value === "cat" || value === "");
  if (!isPlainPager) {
    if (HOLDS_COMMAND.test(name)) line.run.script(line, value, scope, UNKNOWN);
    if (reach === "exported" ? !COSMETIC.test(name) : ALWAYS_IN_FORCE.test(name) || HOLDS_COMMAND.test(name)) {
      line.reportUnresolved(`Setting ${name} can change what a program does.`);
    }
  }
  return withVariable(scope, name, value);
}

/** Splits `NAME=value`; undefined for any other word. */
export function asAssignment(word: string): { name: string; value: string } | undefined {
  const [, name, value] = /^([A-Za-z_]\w*)=(.*)$/s.exec(word) ?? [];
  return name === undefined || value === undefined ? undefined : { name, value };
}
