// The wording of what Longrein tells the model in messages. The runtime writes it, and the scripted model reads it.

/** Marks text as Longrein's, not the user's. */
export function reminder(text: string): string {
  return `<system-reminder>\n${text}\n</system-reminder>`;
}

/** Reads the text back from a `reminder`. */
export function noteIn(block: string): string | undefined {
  return /^<system-reminder>\n([\s\S]*)\n<\/system-reminder>\s*$/.exec(block)?.[1];
}

const TOPIC_NOTE =
  /^<system-reminder>\n# (.+) \(as of now, in place of any earlier version\)\n([\s\S]*)\n<\/system-reminder>\s*$/;
const WITHDRAWN = "Nothing that was said under this heading applies any more.";

/** With no text, it withdraws the topic. */
export function topicNote(heading: string, text: string | undefined): string {
  return `# ${heading} (as of now, in place of any earlier version)\n${text ?? WITHDRAWN}`;
}

/** Reads a `topicNote` back from the `reminder` that carried it. */
export function topicIn(block: string): { heading: string; text: string | undefined } | undefined {
  const [, heading, text] = TOPIC_NOTE.exec(block) ?? [];
  return heading === undefined ? undefined : { heading, text: text === WITHDRAWN ? undefined : text };
}

export const OUTPUT_TOOL = "StructuredOutput";
export const OUTPUT_TOOL_DESCRIPTION =
  "Returns your final answer and ends your turn. Call it only when the latest prompt gives a schema, and pass the answer's fields as its input.";
export const ASKS_FOR_OUTPUT = `When you have finished, give your answer by calling the ${OUTPUT_TOOL} tool, once.`;

export const PLAN_TOPIC = "Plan mode";
export const PLAN_TOOL_DESCRIPTION =
  "Proposes your plan, in Markdown, and waits for a person to accept it. Call it only in plan mode.";
export const IN_PLAN_MODE =
  "You are in plan mode. Look into the task, and change nothing: every call that is not known to only read is refused, a subagent's too. That leaves reading and searching files, and plain commands such as ls, grep and git log. Then give your whole plan to the ProposePlan tool. If a person accepts it, you carry it out. If the prompt needs no change, just answer it.";

export const TOOLS_TOPIC = "Tools that you may use";

export function onlyTools(names: readonly string[]): string {
  return `Only these: ${JSON.stringify(names)}. A call of any other is refused, unless a prompt asks for ${OUTPUT_TOOL} or a plan.`;
}

/** Reads the names back from `onlyTools`. */
export function toolsIn(text: string): string[] {
  return Array.from(text.matchAll(/"([^"]+)"/g), ([, name = ""]) => name);
}

/** Whether `written` names the MCP tool: in full, by its server, or by its bare name, where a dot stands for `_`. */
export function namesMcpTool(written: string, tool: string): boolean {
  const entry = written.replaceAll(".", "_");
  return entry === tool || tool.startsWith(`${entry.replace(/__\*$/, "")}__`) || tool.endsWith(`__${entry}`);
}
