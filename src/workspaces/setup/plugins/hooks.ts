import { z } from "zod";
import { DocumentFault } from "../../../util/front-matter.js";
import { shellWord, shorten } from "../../../util/text.js";
import type { SetupFiles } from "../files.js";
import type { JsonPart } from "./json-file.js";

const MAX_HOOKS = 100;
const TIMEOUT_SECONDS = { usual: 60, longest: 3600 };

const HOOK_EVENTS = [
  "SessionStart",
  "UserPromptSubmit",
  "PreToolUse",
  "PostToolUse",
  "PostToolUseFailure",
  "SubagentStart",
  "SubagentStop",
  "PreCompact",
  "Stop",
] as const;
export type HookEvent = (typeof HOOK_EVENTS)[number];

export interface Hook {
  event: HookEvent;
  /** Of the tool's name, or of what the event has in its place. Undefined for all. */
  matcher: RegExp | undefined;
  /** A permission rule that the call must match too. */
  condition: string | undefined;
  /** A line for the shell. */
  command: string;
  timeoutSeconds: number;
  /** Nothing waits for it, and what it says is not heard. */
  isAsync: boolean;
}

const hookSchema = z.object({
  type: z
    .string()
    .regex(/^\s*command\s*$/i, "only hooks of the type command are run.")
    .optional(),
  command: z.string({ error: "expected text." }).trim().min(1, "is empty."),
  args: z.array(z.string()).optional(),
  if: z.string().optional(),
  timeout: z.coerce.number().positive("expected seconds, above 0.").nullish(),
  async: z.boolean().optional(),
  asyncRewake: z.boolean().optional(),
});

/** As in Claude Code, plain names must match whole, and anything else is a regular expression. */
function matcherOf(part: JsonPart | undefined): RegExp | undefined {
  const written = (part?.items ?? [])
    .map(({ value, text }) => (value === null ? "" : text))
    .join()
    .trim();
  if (written === "" || written === "*") return undefined;
  if (/^[\w\s|,-]+$/.test(written))
    return new RegExp(
      `^(?:${written
        .split(/[|,]/)
        .map((name) => name.trim())
        .join("|")})$`,
    );
  try {
    return new RegExp(written);
  } catch {
    throw new DocumentFault(part?.line ?? 1, "The matcher is no regular expression. Write names like Edit|Write.");
  }
}

/** Those of a `hooks.json`, or of the manifest's `hooks`. `fill` puts in the plugin's folder. */
export function readHooks(files: SetupFiles, config: JsonPart, fill: (text: string) => string): Hook[] {
  const { path } = config;
  const hooks: Hook[] = [];
  const add = (event: HookEvent, matcher: RegExp | undefined, { value, line }: JsonPart): void => {
    if (hooks.length === MAX_HOOKS) throw new DocumentFault(line, `Only a file's first ${MAX_HOOKS} hooks are run.`);
    const { data, error } = hookSchema.safeParse(value);
    if (!data)
      throw new DocumentFault(line, `${error.issues[0]?.path.join(".") || "A hook"}: ${error.issues[0]?.message}`);
    const command = data.args ? [data.command, ...data.args].map(fill).map(shellWord).join(" ") : fill(data.command);
    const timeoutSeconds = Math.min(data.timeout ?? TIMEOUT_SECONDS.usual, TIMEOUT_SECONDS.longest);
    hooks.push({
      event,
      matcher,
      condition: data.if,
      command,
      timeoutSeconds,
      isAsync: !!(data.async || data.asyncRewake),
    });
    files.note("hook", path, "used", `${event}: ${shorten(data.command, 200)}`, line);
  };
  for (const [name, groups] of (config.get("hooks") ?? config).entries) {
    if (name === "description" || name === "$schema") continue;
    const event = HOOK_EVENTS.find((each) => each.toLowerCase() === name.toLowerCase());
    const why = name.startsWith("Permission") ? "the policy decides" : `only these are: ${HOOK_EVENTS.join(", ")}`;
    if (!event) files.note("hook", path, "skipped", `${name} hooks are not run: ${why}.`, groups.line);
    for (const group of event ? groups.items : []) {
      files.attempt("hook", path, () => {
        const matcher = matcherOf(group.get("matcher"));
        for (const hook of group.get("hooks")?.items ?? [group])
          files.attempt("hook", path, () => event && add(event, matcher, hook));
      });
    }
  }
  return hooks;
}
