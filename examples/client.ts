// Sends a prompt to a running server and prints the answer as it comes.
// LONGREIN_TOKEN=... npx tsx examples/client.ts "What is in this folder?"
import { createClient, type RunState, reduceRun } from "longrein/client";

const client = createClient({
  baseUrl: process.env.LONGREIN_URL ?? "http://127.0.0.1:8082",
  token: process.env.LONGREIN_TOKEN,
});

const { threadId } = await client.threads.create({ workingDirectory: "." });
const { runId } = await client.runs.create({ threadId, prompt: process.argv[2] ?? "What is in this folder?" });

let state: RunState | undefined;
for await (const event of client.runs.events(runId)) {
  state = reduceRun(state, event);
  if (event.type === "ui.message.assistant.delta") process.stdout.write(event.payload.textDelta);
  if (event.type === "approval.requested") console.log(`\nWaiting for a person: ${event.payload.reason}`);
}
console.log(`\n${state?.status}, for $${state?.costUsd.toFixed(4)}`);
