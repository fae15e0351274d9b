import { actionsOf } from "./actions.js";
import type { Kind } from "./findings.js";
import { parseToolName } from "./tool-names.js";
import type { PolicyContext, ToolCall } from "./types.js";

const OF_COMMANDS = new Set<Kind>(["shell-read", "secret"]);
const OF_TOOLS = new Set<Kind>(["read", "secret", "assist", "recall", "question", "network", "network-allowed"]);

/** Whether the call is known to change nothing, whatever a policy makes of it. It never throws. */
export function onlyLooks(call: ToolCall, context: PolicyContext): boolean {
  const tool = parseToolName(call.tool, context);
  const isCommand = tool.bare === "Bash";
  if (!tool.spec || tool.spec.runsIn === "client" || (tool.spec.changesFiles && !isCommand)) return false;
  try {
    // The sandbox lets a command change the workspace, so it must not make up for what is unknown about one.
    const findings = actionsOf(tool, call.input, { ...context, sandbox: false }).flatMap((action) => action.findings);
    return findings.length > 0 && findings.every(({ kind }) => (isCommand ? OF_COMMANDS : OF_TOOLS).has(kind));
  } catch {
    return false;
  }
}
