import type { ReactElement } from "react";
import type { ToolInput } from "../../../src/client/index.js";
import { isRecord, messageOf } from "../../../src/protocol/errors.js";
import { TextField } from "../components/fields.js";

function isCommand(input: ToolInput): input is ToolInput & { command: string } {
  return typeof input.command === "string";
}

/** A command is edited as itself, and any other input as JSON. */
export function toDraft(input: ToolInput): string {
  return isCommand(input) ? input.command : JSON.stringify(input, null, 2);
}

export function fromDraft(draft: string, original: ToolInput): { input: ToolInput } | { problem: string } {
  if (isCommand(original)) {
    return draft.trim() ? { input: { ...original, command: draft } } : { problem: "The command is empty." };
  }
  return readInput(draft);
}

export function readInput(json: string): { input: ToolInput } | { problem: string } {
  try {
    const input: unknown = JSON.parse(json);
    return isRecord(input) ? { input } : { problem: "The input must be a JSON object, in braces." };
  } catch (error) {
    return { problem: `This is not JSON yet. ${messageOf(error)}` };
  }
}

interface InputEditorProps {
  original: ToolInput;
  draft: string;
  onChange(draft: string): void;
}

export function InputEditor({ original, draft, onChange }: InputEditorProps): ReactElement {
  const read = fromDraft(draft, original);
  return (
    <TextField
      mono
      label={isCommand(original) ? "Command" : "Input"}
      rows={Math.min(draft.split("\n").length + 1, 14)}
      hint={"problem" in read ? read.problem : "The policy judges the edited input again before it runs."}
      value={draft}
      onChange={onChange}
    />
  );
}
