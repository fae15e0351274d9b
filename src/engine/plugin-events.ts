import type { ClaudeAgentOptions, HookCallback } from "../sdk/index.js";
import type { HookEvent } from "../workspaces/setup/plugins/hooks.js";
import type { EngineEvent, EngineListener } from "./listener.js";

type Hooks = NonNullable<ClaudeAgentOptions["hooks"]>;

export function engineEventsOf(hooks: readonly { event: HookEvent }[]): EngineEvent[] {
  return [...new Set(hooks.flatMap(({ event }) => (event === "SessionStart" || event === "PreToolUse" ? [] : event)))];
}

/** The engine's own prompts: a subagent's report, a command's end, or the nothing with which a run goes on. */
const NOBODYS_PROMPT = /^\s*(?:<task-notification>|$)/;

/** `hooks`, and one more for each event that a plugin waits for. Each is a round trip, so no other event gets one. */
export function withPluginEvents(
  hooks: Hooks,
  events: readonly EngineEvent[],
  listener: () => Promise<EngineListener>,
  timeout: number,
): Hooks {
  const callbackFor =
    (hookEventName: EngineEvent): HookCallback =>
    async (hook) => {
      if (hook.hook_event_name === "UserPromptSubmit" && NOBODYS_PROMPT.test(hook.prompt)) return {};
      const { objection, halt, forModel } = await (await listener()).tellPlugins({
        ...hook,
        hook_event_name: hookEventName,
      });
      if (hookEventName === "PreCompact") return {};
      if (halt) return { continue: false, stopReason: halt };
      return {
        ...(objection && { decision: "block", reason: objection }),
        ...(forModel && { hookSpecificOutput: { hookEventName, additionalContext: forModel } }),
      };
    };
  const added = events.map((event) => [event, [...(hooks[event] ?? []), { hooks: [callbackFor(event)], timeout }]]);
  return { ...hooks, ...Object.fromEntries(added) };
}
