import { type Command, Option } from "commander";
import type { RobotChatOptions } from "../robot/chat.js";

export function registerRobot(program: Command): void {
  program
    .command("robot")
    .description("talk with a Reachy Mini robot in the terminal")
    .option("--daemon <url>", "the robot's daemon (default: REACHY_DAEMON_URL, or http://localhost:8000)")
    .addOption(new Option("--simulate", "use a simulated robot, and show its pose").conflicts("daemon"))
    .option("--user <id>", "whose memory the robot uses")
    .option("--thread <id>", "go on with an earlier conversation")
    .option("--config <file>", "the settings file")
    .action(async (options: RobotChatOptions) => {
      const { chatWithRobot } = await import("../robot/chat.js");
      await chatWithRobot(options);
    });
}
