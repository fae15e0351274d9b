// Gives the agent a tool that runs in this program.
// LONGREIN_TOKEN=... npx tsx examples/doors/client-tool.ts
import { createClient } from "longrein/client";

const client = createClient({
  baseUrl: process.env.LONGREIN_URL ?? "http://127.0.0.1:8082",
  token: process.env.LONGREIN_TOKEN,
});
const orders = new Map([[1042, { status: "shipped" }]]);

const { threadId } = await client.threads.create({ workingDirectory: "." });
const { runId } = await client.runs.create({
  threadId,
  prompt: "Where is order 1042?",
  clientTools: [
    {
      name: "find_order",
      description: "Looks an order up by its number.",
      inputSchema: { type: "object", properties: { number: { type: "integer" } }, required: ["number"] },
    },
  ],
});
const run = await client.runs.wait(runId, {
  tools: { find_order: ({ number }) => orders.get(Number(number)) ?? "There is no such order." },
});
console.log(run.text);
