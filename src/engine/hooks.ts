import { isRecord, messageOf } from "../protocol/errors.js";
import type { CanUseTool, ClaudeAgentOptions, HookCallback } from "../sdk/index.js";
import { afterSummary } from "./after-summary.js";
import { type FileNotes, PARTS_AT_ONCE } from "./file-notes.js";
import type { EngineListener, GateAnswer } from "./listener.js";
import type { EngineSpec } from "./options.js";
import { withPluginEvents } from "./plugin-events.js";
import { workspaceAsks } from "./workspace-asks.js";

/** The longest that a timer can wait, about 24 days. A hook that times out blocks its call. */
const HOOK_TIMEOUT_SECONDS = 2_000_000;

async function closedOnFailure(ask: () => Promise<GateAnswer>): Promise<GateAnswer> {
  try {
    return await ask();
  } catch (error) {
    return { allowed: false, reason: `The call was refused because it could not be checked: ${messageOf(error)}` };
  }
}

/** Sends every tool call and permission question of an engine to the run that it works for. */
export function gateOptions(
  spec: EngineSpec,
  fileNotes: FileNotes,
  listener: () => Promise<EngineListener>,
  /** Adds a text of any length after the result of a call. */
  addLongNote: (agentId: string | undefined, toolId: string | undefined, text: string) => Promise<void>,
): Pick<ClaudeAgentOptions, "hooks" | "canUseTool"> {
  const { workspace, box } = spec;
  /** An answer to the engine's question has no room for a note, so that follows the results. */
  const lateNotes = new Map<string | undefined, string[]>();
  const beforeTool: HookCallback = async (hook, _toolId, { signal }) => {
    const answer = await closedOnFailure(async () => {
      if (hook.hook_event_name !== "PreToolUse" || !isRecord(hook.tool_input))
        throw new Error("its input is not an object");
      const call = { toolId: hook.tool_use_id, toolName: hook.tool_name, input: hook.tool_input };
      return (await listener()).decide({ ...call, cwd: hook.cwd, agentId: hook.agent_id, signal });
    });
    return {
      hookSpecificOutput: answer.allowed
        ? {
            hookEventName: "PreToolUse",
            permissionDecision: "allow",
            updatedInput: answer.input,
            additionalContext: answer.noteForModel,
          }
        : { hookEventName: "PreToolUse", permissionDecision: "deny", permissionDecisionReason: answer.reason },
    };
  };
  const afterTools: HookCallback = async (hook) => {
    const stopReason = await listener()
      .then((run) => run.reasonToStop(hook.agent_id))
      .catch(messageOf);
    if (stopReason !== undefined) return { continue: false, stopReason };
    const { agent_id: agentId } = hook;
    // Only the relay can reach a subagent past the hook.
    const long = agentId !== undefined && spec.cloudEnv ? undefined : fileNotes.takeIfLong(agentId);
    if (long && hook.hook_event_name === "PostToolBatch")
      await addLongNote(agentId, hook.tool_calls[0]?.tool_use_id, long);
    const additionalContext = lateNotes.get(agentId)?.join("\n") ?? fileNotes.take(agentId);
    lateNotes.delete(agentId);
    return additionalContext ? { hookSpecificOutput: { hookEventName: "PostToolBatch", additionalContext } } : {};
  };
  const afterCommand: HookCallback = async (hook) => {
    if (hook.hook_event_name !== "PostToolUse" || !isRecord(hook.tool_response) || !hook.tool_response.backgroundTaskId)
      return {};
    const stdout = await (await listener()).lateOutputOf(hook.tool_use_id);
    if (stdout === undefined) return {};
    const updatedToolOutput = { stdout, stderr: "", interrupted: false };
    return { hookSpecificOutput: { hookEventName: "PostToolUse", updatedToolOutput } };
  };
  const carryNotes: HookCallback = async (hook) => {
    const { hook_event_name: hookEventName } = hook;
    if (hookEventName !== "SubagentStart") return {};
    // As in the engine, the subagents that only look around go without.
    if (!["Explore", "Plan"].includes(hook.agent_type))
      fileNotes.add(hook.agent_id, (await listener()).notesForSubagent());
    const additionalContext = fileNotes.take(hook.agent_id);
    return additionalContext ? { hookSpecificOutput: { hookEventName, additionalContext } } : {};
  };
  // A command may have made the change, and nobody approved it.
  const refuseNewSettings: HookCallback = async () => ({ decision: "block" });
  const canUseTool: CanUseTool = async (toolName, input, question) => {
    const { toolUseID: toolId, agentID: agentId, signal } = question;
    const request = { toolId, toolName, input, cwd: workspace, agentId, signal };
    const answer = await closedOnFailure(async () =>
      (await listener()).confirm({ ...request, workspaceAsks: workspaceAsks(spec, question) }),
    );
    if (answer.allowed && answer.noteForModel)
      lateNotes.set(agentId, [...(lateNotes.get(agentId) ?? []), answer.noteForModel]);
    return answer.allowed
      ? { behavior: "allow", updatedInput: answer.input }
      : { behavior: "deny", message: answer.reason };
  };
  const hooks: ClaudeAgentOptions["hooks"] = {
    PreToolUse: [{ hooks: [beforeTool], timeout: HOOK_TIMEOUT_SECONDS, onFailure: "block" }],
    PostToolBatch: [{ hooks: [afterTools], timeout: HOOK_TIMEOUT_SECONDS }],
    SubagentStart: [{ hooks: Array.from({ length: PARTS_AT_ONCE }, () => carryNotes) }],
    SessionStart: [
      { matcher: "compact", hooks: afterSummary(fileNotes, async () => (await listener()).notesAfterSummary()) },
    ],
    ...(box && {
      PostToolUse: [{ matcher: "Bash", hooks: [afterCommand], timeout: HOOK_TIMEOUT_SECONDS }],
      ConfigChange: [{ hooks: [refuseNewSettings], onFailure: "block" }],
    }),
  };
  return { canUseTool, hooks: withPluginEvents(hooks, spec.pluginEvents, listener, HOOK_TIMEOUT_SECONDS) };
}
