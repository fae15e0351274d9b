import { Bot, Folder } from "lucide-react";
import type { ReactElement } from "react";
import type { Workspace } from "../../../src/client/index.js";
import { useAgents, useWorkspaces } from "../api/queries.js";
import { baseName } from "../lib/format.js";
import { type Option, Select } from "./fields.js";

interface PickerProps {
  value: string;
  onChange(value: string): void;
  compact?: boolean;
}

export function workspaceLabel({ name, path }: Workspace): string {
  return name === "." ? `${baseName(path)} (root)` : name;
}

/** The present value is always on offer, so that the control never shows one thing and means another. */
function including(value: string, options: Option<string>[]): Option<string>[] {
  return options.some((option) => option.value === value) ? options : [{ value, label: baseName(value) }, ...options];
}

/** Its values are absolute paths. `none` names the choice of no workspace, whose value is empty. */
export function WorkspacePicker({ compact, none, ...rest }: PickerProps & { none?: string }): ReactElement {
  const options = (useWorkspaces().data ?? []).map((each) => ({ value: each.path, label: workspaceLabel(each) }));
  if (none) options.unshift({ value: "", label: none });
  return (
    <Select label="Workspace" icon={compact ? Folder : undefined} options={including(rest.value, options)} {...rest} />
  );
}

export function AgentPicker({ compact, ...rest }: PickerProps): ReactElement {
  const options = (useAgents().data ?? []).map(({ name, definition }) => ({
    value: name,
    label: definition?.displayName ?? name,
  }));
  return <Select label="Agent" icon={compact ? Bot : undefined} options={including(rest.value, options)} {...rest} />;
}
