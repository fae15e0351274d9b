import { MAX_SKILL_DESCRIPTION_LENGTH, MAX_SKILL_NAME_LENGTH, type SkillDetail } from "../../protocol/skills.js";
import {
  asText,
  DocumentFault,
  firstParagraph,
  readValue,
  splitDocument,
  toolsIn,
  type Value,
} from "../../util/front-matter.js";
import { decodeText } from "../../util/text.js";
import type { YamlAllowance } from "../../util/yaml-syntax.js";
import { countInlineShell, MAX_INLINE_COMMANDS } from "../../workspaces/setup/inline-shell.js";

/** As long as the Agent Skills format lets a description be. */
export const PORTABLE_DESCRIPTION_LENGTH = 1024;

/** Keys by which Claude Code changes how a skill runs. */
const WITHOUT_EFFECT = new Map(
  Object.entries({
    disallowedtools: "disallowed-tools has no effect. Forbid tools in the policy.",
    hooks: "A skill's hooks are not run.",
    model: "model has no effect: the skill is followed by the run's own model.",
    effort: "effort has no effect: the skill is followed with the run's own effort.",
    context: "context has no effect: the skill is followed in the conversation that loads it.",
    agent: "agent has no effect: the skill is followed by the agent that loads it.",
    paths: "paths has no effect: the skill is offered whatever files are worked on.",
    userinvocable: "user-invocable has no effect: a run may name any skill.",
  }),
);

export interface ParsedSkill extends Omit<SkillDetail, "scope"> {
  warnings: { line: number; message: string }[];
}

export function skillText(bytes: Uint8Array): string {
  const text = decodeText(bytes).replace(/\r\n?/g, "\n");
  if (text.includes("\0")) throw new DocumentFault(1, "The file is not text. Save it as UTF-8.");
  return text;
}

/** Reads a SKILL.md as leniently as is safe. Throws a DocumentFault where it would have to guess. */
export function parseSkill(text: string, folderName: string, allowance?: YamlAllowance): ParsedSkill {
  const { entries = [], body } = splitDocument(text);
  const read = (key: string): Value | undefined => readValue(entries, key, allowance);
  const warnings: ParsedSkill["warnings"] = [];
  const instructions = body.replace(/^\s*\n/, "").trimEnd();

  const stray = entries.find(({ key, source }) => key === "" && /^[ \t]*[^\s#]/m.test(source));
  if (stray) warnings.push({ line: stray.line, message: "This is not of the form `key: value`, and was ignored." });

  const declared = asText(read("name"));
  let name = declared.text;
  if (!isUsableName(name)) {
    const fault = name
      ? `The name is over ${MAX_SKILL_NAME_LENGTH} characters or has one of / \\ < >`
      : "There is no name";
    if (!isUsableName(folderName)) throw new DocumentFault(declared.line, `${fault}. Give the skill a plain name.`);
    warnings.push({ line: declared.line, message: `${fault}, so the folder's name is used.` });
    name = folderName;
  }

  let { text: description, line } = asText(read("description"));
  if (!description) {
    description = clip(firstParagraph(instructions), PORTABLE_DESCRIPTION_LENGTH);
    if (!description) throw new DocumentFault(line, "The skill is empty. Give it a description and instructions.");
    warnings.push({ line, message: "There is no description, so the first paragraph is used." });
  } else if (description.length > MAX_SKILL_DESCRIPTION_LENGTH) {
    description = clip(description, MAX_SKILL_DESCRIPTION_LENGTH);
    warnings.push({ line, message: `The description was cut to ${MAX_SKILL_DESCRIPTION_LENGTH} characters.` });
  }

  for (const { key, line, source } of entries) {
    const fault = WITHOUT_EFFECT.get(key);
    if (fault && !/^[^:]*:\s*(?:true|inherit)?$/i.test(source.trimEnd())) warnings.push({ line, message: fault });
  }
  if (countInlineShell(instructions) > MAX_INLINE_COMMANDS) {
    const message = `Only its first ${MAX_INLINE_COMMANDS} inline shell commands are run. Put them in a script.`;
    warnings.push({ line: 1, message });
  }
  const byNameOnly = asText(read("disablemodelinvocation"));
  const disabled = !/^(?:false|no|off|0|)$/i.test(byNameOnly.text);
  if (disabled && !/^(?:true|yes|on|1)$/i.test(byNameOnly.text))
    warnings.push({
      line: byNameOnly.line,
      message: "disable-model-invocation is not true or false. It counts as true.",
    });

  return {
    ...(disabled && { disableModelInvocation: true }),
    name,
    description,
    allowedTools: toolsIn(read("allowedtools")?.value),
    instructions,
    warnings,
  };
}

/** A name goes into prompts and URLs, so it must be one harmless line. */
function isUsableName(name: string): boolean {
  return name.length <= MAX_SKILL_NAME_LENGTH && /^[^\p{Cc}/\\<>]+$/u.test(name) && !/^\.+$/.test(name);
}

function clip(text: string, maxLength: number): string {
  return text.length <= maxLength ? text : `${text.slice(0, maxLength - 1)}…`;
}
