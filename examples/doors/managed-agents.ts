// A program for Anthropic's Managed Agents API, with the stock client. Only the two variables point it at Longrein:
//   ANTHROPIC_BASE_URL=http://127.0.0.1:8082 ANTHROPIC_API_KEY=TOKEN npx tsx examples/doors/managed-agents.ts
import Anthropic from "@anthropic-ai/sdk";

const { beta } = new Anthropic();

const environment = await beta.environments.create({ name: "poetry" });
const agent = await beta.agents.create({
  name: "Poet",
  model: "claude-sonnet-4-6",
  tools: [{ type: "agent_toolset_20260401" }],
});
const session = await beta.sessions.create({ agent: agent.id, environment_id: environment.id });

const stream = await beta.sessions.events.stream(session.id);
const text = "Write a haiku about horses to /mnt/session/outputs/haiku.txt.";
await beta.sessions.events.send(session.id, { events: [{ type: "user.message", content: [{ type: "text", text }] }] });
for await (const event of stream) {
  if (event.type === "agent.message") for (const block of event.content) if ("text" in block) console.log(block.text);
  if (event.type === "session.error") console.error(event.error.message);
  if (event.type === "session.status_idle") break;
}

for await (const file of beta.files.list({ scope_id: session.id })) {
  console.log(`${file.filename}: ${await (await beta.files.download(file.id)).text()}`);
}
