// A conversation with one live engine, printed as it is written.
import { ClaudeAgentClient } from "longrein/sdk";
import { setUp } from "./setup.js";

await using example = await setUp([
  { text: ["The capital ", "is Paris."] },
  { text: ["The Seine ", "runs through it."] },
]);
await using client = new ClaudeAgentClient({ ...example.options, includePartialMessages: true });
await client.connect();

for (const prompt of ["What is the capital of France?", "Which river runs through it?"]) {
  await client.query(prompt);
  for await (const message of client.receiveResponse()) {
    if (message.type !== "stream_event" || message.event.type !== "content_block_delta") continue;
    if (message.event.delta.type === "text_delta") process.stdout.write(message.event.delta.text);
  }
  process.stdout.write("\n");
}
