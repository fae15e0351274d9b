import type { HostedTool } from "../../engine/hosted-tools.js";
import type { EventDraft, ToolInput } from "../../protocol/events.js";
import type { OwnCall } from "../../runtime/plan/hooks.js";
import { argumentMeter, callsOfShell, noteOnShell, takeInlineShell } from "../../workspaces/setup/inline-shell.js";
import type { Skill } from "./index.js";
import { SKILL_TOOL, skillNameIn } from "./names.js";

const MAX_LISTED_DESCRIPTION = 1024;

export function skillAskedFor(skills: readonly Skill[], input: ToolInput): Skill | undefined {
  const name = skillNameIn(input);
  return skills.find((skill) => skill.name === name);
}

/** All that the model is told of skills at first: names and descriptions. */
export function skillListing(skills: readonly Skill[]): string {
  const lines = skills.map(
    ({ name, description }) => `- ${name}: ${description.replace(/\s+/g, " ").slice(0, MAX_LISTED_DESCRIPTION)}`,
  );
  return [
    `When a task fits one of these, call the ${SKILL_TOOL} tool with its name first, and follow it.`,
    ...lines,
  ].join("\n");
}

function filledIn({ folder, instructions }: Skill, args: unknown): { text: string; shell: string[] } {
  const counted = argumentMeter();
  return takeInlineShell(instructions, (text) =>
    text.replace(/\$ARGUMENTS|\$\{CLAUDE_SKILL_DIR\}/g, (written) => {
      if (written !== "$ARGUMENTS") return folder;
      return typeof args === "string" ? counted(args, written) : "";
    }),
  );
}

export function skillText(skill: Skill, args?: unknown): string {
  return `# Skill: ${skill.name}\nIts other files are in ${skill.folder}\n\n${filledIn(skill, args).text}`;
}

/** Its text as it is loaded, which is when its inline shell runs. */
export function skillToFollow(skill: Skill, args?: unknown): string {
  return `${skillText(skill, args)}\n\n${noteOnShell(filledIn(skill, args).shell)}`.trimEnd();
}

/** Its inline shell. */
export function skillCalls(skill: Skill, args?: unknown): OwnCall[] {
  return callsOfShell(filledIn(skill, args).shell);
}

export function skillActivated({ name, description, scope }: Skill, parentToolId?: string): EventDraft {
  return { type: "ui.skill.activated", payload: { skillName: name, description, scope }, parentToolId };
}

export function skillTool(skills: readonly Skill[]): HostedTool {
  return {
    definition: {
      name: SKILL_TOOL,
      description: "Loads the instructions of one of the skills that are listed under the heading Skills.",
      inputSchema: {
        type: "object",
        properties: {
          skill: { type: "string", description: "The skill's name." },
          args: { type: "string", description: "Arguments, if the skill takes any." },
        },
        required: ["skill"],
      },
      annotations: { readOnlyHint: true },
      // Without this, the engine would swap a long skill for a preview.
      _meta: { "anthropic/maxResultSizeChars": 500_000 },
    },
    call: (input) => {
      const skill = skillAskedFor(skills, input);
      if (!skill)
        throw new Error(`There is no such skill. Choose one of: ${skills.map(({ name }) => name).join(", ")}.`);
      return { content: [{ type: "text", text: skillToFollow(skill, input.args) }] };
    },
  };
}
