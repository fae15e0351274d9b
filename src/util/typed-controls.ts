// What a person may type in place of a prompt, in the terminal and in the console alike.
import { EFFORTS, MAX_TURNS, MODEL_NAME, type RunControls } from "../protocol/controls.js";

export interface TypedCommand {
  name: string;
  description: string;
  argumentHint?: string | undefined;
}

/** The prompt that takes up a run which has reached its turn limit. */
export const GO_ON = "Go on from where you were stopped.";

export const CONTROL_COMMANDS: readonly TypedCommand[] = [
  {
    name: "plan",
    argumentHint: "[task]",
    description: "Plan first, and change nothing until you accept; again to leave",
  },
  { name: "model", argumentHint: "NAME | default", description: "Use another model, such as opus" },
  { name: "effort", argumentHint: "LEVEL | default", description: `How hard it thinks: ${EFFORTS.join(", ")}` },
  { name: "turns", argumentHint: "N | default", description: "How many turns a run may take" },
  { name: "continue", description: "Go on after a run has reached that limit" },
  { name: "compact", argumentHint: "[what to keep]", description: "Summarise the conversation, to free context" },
];

export type Typed =
  /** The controls from now on, and a prompt to send with them, if there is one. */
  | { kind: "controls"; controls: RunControls; prompt?: string }
  | { kind: "compact"; instructions: string | undefined }
  | { kind: "fault"; message: string };

export function turnsIn(text: string): number | undefined {
  const turns = /^\d+$/.test(text.trim()) ? Number(text) : 0;
  return turns >= 1 && turns <= MAX_TURNS ? turns : undefined;
}

/** These commands come before a workspace's own of the same name, so that none can pass for plan mode. `//NAME` is that one. */
export function readTyped(
  text: string,
  controls: RunControls,
  taken: readonly TypedCommand[] = CONTROL_COMMANDS,
): Typed {
  const [, escaped, written = "", rest = ""] = /^\s*\/(\/?)(\w+)(?:\s+([\s\S]*))?$/.exec(text) ?? [];
  const [name, argument] = [written.toLowerCase(), rest.trim()];
  const word = argument.toLowerCase();
  const changed = (change: RunControls, prompt?: string): Typed => ({
    kind: "controls",
    controls: { ...controls, ...change },
    prompt,
  });
  const choose = <K extends keyof RunControls>(key: K, value: RunControls[K], message: string): Typed =>
    value !== undefined || word === "default"
      ? changed({ [key]: word === "default" ? undefined : value })
      : { kind: "fault", message: `After /${name}, give ${message}, or default.` };

  if (escaped) return changed({}, taken.some((each) => each.name === name) ? text.trimStart().slice(1) : text);
  switch (name) {
    case "plan":
      if (word === "off" || (word === "" && controls.mode)) return changed({ mode: undefined });
      return changed({ mode: "plan" }, word === "" || word === "on" ? undefined : argument);
    case "model":
      return choose("model", MODEL_NAME.exec(argument)?.[0], "a model's name, such as opus");
    case "effort":
      return choose(
        "effort",
        EFFORTS.find((level) => level === word),
        `one of ${EFFORTS.join(", ")}`,
      );
    case "turns":
      return choose("maxTurns", turnsIn(argument), `a whole number from 1 to ${MAX_TURNS}`);
    case "continue":
      return changed({}, `${GO_ON} ${argument}`.trim());
    case "compact":
      return { kind: "compact", instructions: argument || undefined };
    default:
      return changed({}, text);
  }
}

/** A door's own commands and then the workspace's, each under the name that is typed after the `/`. */
export function commandsMatching(
  text: string,
  own: readonly TypedCommand[],
  ofWorkspace: readonly TypedCommand[],
): TypedCommand[] {
  const isTaken = (name: string): boolean => own.some((each) => each.name === name.toLowerCase());
  const all = [...own, ...ofWorkspace.map((each) => (isTaken(each.name) ? { ...each, name: `/${each.name}` } : each))];
  const placeIn = ({ name }: TypedCommand): number => name.toLowerCase().indexOf(text.toLowerCase());
  return [...all.filter((each) => placeIn(each) === 0), ...all.filter((each) => placeIn(each) > 0)];
}

export interface Completable {
  kind: "command" | "file";
  /** As it is typed, with its `/` or `@`. */
  word: string;
  /** What to look for. */
  text: string;
}

/** The word at the end of `typed`, if it is a `/command` that opens the message, or an `@path`. */
export function completableAt(typed: string): Completable | undefined {
  if (/^\/{1,2}[^\s/]*$/.test(typed)) return { kind: "command", word: typed, text: typed.slice(1) };
  const [, word, quoted, plain] = /(?:^|[\s(])(@(?:"([^"\n]*)|([^\s"]*)))$/.exec(typed.slice(-1000)) ?? [];
  return word === undefined ? undefined : { kind: "file", word, text: quoted ?? plain ?? "" };
}

/** A folder's is left open, so that what is in it can be completed next. */
export function mentionOf(path: string): string {
  const quote = /\s/.test(path) ? '"' : "";
  return path.endsWith("/") ? `@${quote}${path}` : `@${quote}${path}${quote} `;
}

/** What differs from the agent's own, in a few words each. */
export function describeControls({ model, effort, mode, maxTurns }: RunControls): string[] {
  return [mode && "plan mode", model, effort && `${effort} effort`, maxTurns && `up to ${maxTurns} turns`].flatMap(
    (each) => each || [],
  );
}
