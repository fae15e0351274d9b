// Starts the HTTP API and the console inside your own program. The scripted model stands in for a real one:
// leave out `env` to use ANTHROPIC_API_KEY.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createServer } from "longrein";
import { createClient } from "longrein/client";
import { startScriptedModel } from "longrein/testing";

const home = await mkdtemp(join(tmpdir(), "longrein-home-"));
const workspacesRoot = await mkdtemp(join(tmpdir(), "longrein-work-"));
const model = await startScriptedModel(["Hello over HTTP."]);
const server = await createServer({ home, workspacesRoot, port: 0, env: { PATH: process.env.PATH, ...model.env } });

try {
  // The runtime and the client offer the same methods, on the same threads.
  const { threadId } = await server.runtime.threads.create({ workingDirectory: "." });
  const client = createClient({ baseUrl: server.url, token: server.token });
  const { runId } = await client.runs.create({ threadId, prompt: "Say hello." });
  console.log((await client.runs.wait(runId)).text);
} finally {
  await server.close();
  await model.close();
  for (const folder of [home, workspacesRoot]) await rm(folder, { recursive: true });
}
