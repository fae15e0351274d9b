const LABELS = new Map([
  ["AskUserQuestion", "Question"],
  ["ProposePlan", "Plan"],
  ["TodoWrite", "To-do list"],
  ["SandboxNetworkAccess", "Network access"],
  ["CredentialedWrite", "Write with a credential"],
  ["PullRequest", "Pull request"],
  ["SettingsChange", "Settings change"],
]);

/** A tool's name as people are shown it: `mcp__reachy__nod` reads as `reachy: nod`. */
export function toolLabel(toolName: string): string {
  return LABELS.get(toolName) ?? toolName.replace(/^mcp__longrein__/, "").replace(/^mcp__(.+?)__/, "$1: ");
}

/** The names, in lower case, of the tools that a person could mean by a name or a label. */
export function toolsMeantBy(nameOrLabel: string): string[] {
  const typed = nameOrLabel.trim().toLowerCase();
  const labelled = [...LABELS].flatMap(([name, label]) => (label.toLowerCase() === typed ? name.toLowerCase() : []));
  return [typed, `mcp__longrein__${typed}`, typed.replace(/^(.+?): ?/, "mcp__$1__"), ...labelled];
}
