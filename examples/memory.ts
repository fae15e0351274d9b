// An agent that remembers each customer. The scripted model stands in for a real one: leave out `env` to use
// ANTHROPIC_API_KEY.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createRuntime } from "longrein";
import { startScriptedModel } from "longrein/testing";

const home = await mkdtemp(join(tmpdir(), "longrein-home-"));
try {
  await using model = await startScriptedModel([
    { toolCalls: [{ name: "mcp__memory__store_memory", input: { content: "Is allergic to peanuts" } }] },
    "Noted.",
  ]);
  await using runtime = await createRuntime({
    agents: { concierge: { systemPrompt: "You plan meals.", tools: [], memory: true } },
    home,
    env: { PATH: process.env.PATH, ...model.env },
  });

  const owner = { agent: "concierge", userId: "customer-42" };
  const { threadId } = await runtime.threads.create({ workingDirectory: ".", ...owner });
  const { runId } = await runtime.runs.create({ threadId, prompt: "I cannot eat peanuts." });
  console.log((await runtime.runs.wait(runId)).text);

  const { items } = await runtime.memories.list({ ...owner, search: "allergies" });
  for (const { content } of items) console.log(content);
} finally {
  await rm(home, { recursive: true });
}
