import type { RuleName } from "./findings.js";
import type { PolicyContext } from "./types.js";
import { words } from "./wildcard.js";

const OWN_SERVERS = ["longrein", "memory", "healthcare", "reachy"];

export interface ToolName {
  full: string;
  /** The name without `mcp__SERVER__`. */
  bare: string;
  /** From an MCP server that is not Longrein's, so its name proves nothing about what it does. */
  thirdParty: boolean;
}

export function parseToolName(full: string, context: PolicyContext): ToolName {
  const [, server, bare] = /^mcp__(.+?)__(.+)$/s.exec(full) ?? [];
  if (server === undefined || bare === undefined) return { full, bare: full, thirdParty: false };
  return { full, bare, thirdParty: !(context.ownServers ?? OWN_SERVERS).includes(server) };
}

/** Tools whose input makes no difference to the verdict. */
export const SIMPLE_TOOLS: readonly { names: ReadonlySet<string>; rule: RuleName; does: string }[] = [
  {
    names: words(`Skill Agent Task StructuredOutput TodoWrite TodoRead TaskCreate TaskGet TaskList TaskUpdate TaskOutput
      TaskStop BashOutput KillShell KillBash ToolSearch healthcare_validate`),
    rule: "built-in-tool",
    does: "changes nothing outside the conversation",
  },
  { names: words("AskUserQuestion"), rule: "question", does: "puts a question to a person" },
  { names: words("WebSearch"), rule: "web-search", does: "sends a query to a search service" },
  { names: words("search_memories get_user_profile"), rule: "memory-read", does: "reads the agent's memory" },
  { names: words("store_memory update_user_profile"), rule: "memory-write", does: "adds to the agent's memory" },
  {
    names: words(`move_head look_at look_at_world look_at_pixel look_at_sound rotate set_antenna_state nod shake rest
      play_emotion dance play_recorded_move wake_up sleep cancel_action get_status get_pose get_sensor_data`),
    rule: "robot-move",
    does: "moves the robot or reads its state",
  },
  { names: words("speak"), rule: "robot-speak", does: "speaks aloud" },
  { names: words("capture_image"), rule: "robot-sense", does: "uses the camera" },
  { names: words("listen"), rule: "robot-sense", does: "uses the microphone" },
  { names: words("set_motor_mode"), rule: "robot-sense", does: "switches the motors, which can let the head drop" },
];
