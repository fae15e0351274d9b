import type { RuleName } from "../../policy/findings.js";
import { alike, type ToolSpec } from "../../policy/tools.js";
import { ownSubprocess } from "../../runtime/tools/subprocess.js";
import type { Extension } from "../extension.js";
import { ROBOT_PERSONA } from "./persona.js";

const server = "reachy";
const VARIABLES = [
  "REACHY_DAEMON_URL",
  "REACHY_SPEAK_COMMAND",
  "REACHY_LISTEN_COMMAND",
  "REACHY_CAMERA_COMMAND",
  "PATH",
];

function tools(names: string, rule: RuleName, does: string): ToolSpec[] {
  return alike(names, { server, runsIn: "runtime", changesFiles: false, rule: { name: rule, does } });
}

export const reachy: Extension = {
  tools: [
    ...tools(
      `move_head look_at look_at_world look_at_pixel look_at_sound rotate set_antenna_state nod shake rest
      play_emotion dance play_recorded_move wake_up sleep cancel_action get_status get_pose get_sensor_data`,
      "robot-move",
      "moves the robot or reads its state",
    ),
    ...tools("speak", "robot-speak", "speaks aloud"),
    ...tools("capture_image", "robot-sense", "uses the camera"),
    ...tools("listen", "robot-sense", "uses the microphone"),
    ...tools("set_motor_mode", "robot-sense", "switches the motors, which can let the head drop"),
  ],
  servers: { [server]: "named" },
  agents: {
    robot: {
      policy: "robot",
      systemPrompt: ROBOT_PERSONA,
      tools: [],
      skills: [],
      plugins: [],
      mcpServers: { [server]: "builtin" },
      memory: true,
      maxTurns: 10,
      approvalTimeoutSeconds: 60,
    },
  },
  open: ({ settings: { env } }) => ({
    contribute({ agent }) {
      if (agent.mcpServers[server] !== "builtin") return {};
      const given = VARIABLES.flatMap((name) => (env[name] ? [[name, env[name]]] : []));
      return { servers: { [server]: ownSubprocess(server, Object.fromEntries(given)) } };
    },
  }),
  commands: new URL("./cli/commands.js", import.meta.url),
};
