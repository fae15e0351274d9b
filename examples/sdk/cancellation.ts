// A signal stops the waiting; interrupt() stops the agent, and keeps the conversation.
import { ClaudeAgentClient } from "longrein/sdk";
import { print, setUp } from "./setup.js";

await using example = await setUp(({ prompt }) => (prompt.includes("novel") ? { text: "Once", hang: true } : "Hello."));
await using client = new ClaudeAgentClient(example.options);
await client.connect();

await client.query("Write a long novel.");
const signal = AbortSignal.timeout(1_000);
try {
  await print(client.receiveResponse({ signal }));
} catch (error) {
  if (error !== signal.reason) throw error;
  await client.interrupt();
  for await (const message of client.receiveResponse()) {
    if (message.type === "result") console.log(`Stopped: ${message.subtype}`);
  }
}

await client.query("Just say hello.");
await print(client.receiveResponse());
