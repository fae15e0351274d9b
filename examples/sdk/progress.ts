// Show what the agent is doing, and what it cost.
import { query } from "longrein/sdk";
import { setUp } from "./setup.js";

await using example = await setUp([
  { thinking: "I will run it.", toolCalls: [{ name: "Bash", input: { command: "echo ready" } }] },
  "It printed ready.",
]);

const options = { ...example.options, includePartialMessages: true };
for await (const message of query({ prompt: "Run `echo ready`.", options })) {
  if (message.type === "system" && message.subtype === "init") console.log(`Started with ${message.model}`);
  if (message.type === "stream_event" && message.event.type === "content_block_start") {
    const block = message.event.content_block;
    console.log(block.type === "tool_use" ? `Calling ${block.name}` : `Writing ${block.type}`);
  }
  if (message.type === "tool_progress") console.log(`${message.tool_name}: ${message.elapsed_time_seconds} s`);
  if (message.type === "result") console.log(`${message.num_turns} turns, $${message.total_cost_usd.toFixed(4)}`);
}
