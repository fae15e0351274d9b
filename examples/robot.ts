// Talks with a simulated Reachy Mini. For a real robot and a real model, give its `daemonUrl` and leave out `env`.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ReachyAgent, startSimulatedDaemon } from "longrein/reachy";
import { startScriptedModel } from "longrein/testing";

const home = await mkdtemp(join(tmpdir(), "longrein-home-"));
try {
  await using model = await startScriptedModel([
    { toolCalls: [{ name: "mcp__reachy__move_head", input: { direction: "left", degrees: 30 } }] },
    "There you are.",
  ]);
  await using daemon = await startSimulatedDaemon();
  await using robot = new ReachyAgent({
    daemonUrl: daemon.url,
    onApproval: ({ toolName }) => toolName === "mcp__reachy__listen",
    home,
    env: { PATH: process.env.PATH, ...model.env },
  });
  await robot.initialize();

  const { text, toolCalls } = await robot.processInput("I am on your left.");
  for (const { toolName, status } of toolCalls) console.log(toolName, status);
  console.log(text);
  console.log(`Head yaw: ${Math.round(daemon.pose.head.yaw)}`);
} finally {
  await rm(home, { recursive: true });
}
