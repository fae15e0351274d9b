// Runs an agent inside your own program, with no server. The scripted model stands in for a real one:
// leave out `env` to use ANTHROPIC_API_KEY.
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createRuntime } from "longrein";
import { startScriptedModel } from "longrein/testing";

const home = await mkdtemp(join(tmpdir(), "longrein-home-"));
const workspacesRoot = await mkdtemp(join(tmpdir(), "longrein-work-"));
const model = await startScriptedModel([
  { toolCalls: [{ name: "Write", input: { file_path: "hello.txt", content: "Hello" } }] },
  "I wrote hello.txt.",
]);
const runtime = await createRuntime({ home, workspacesRoot, env: { PATH: process.env.PATH, ...model.env } });

try {
  const { threadId } = await runtime.threads.create({ workingDirectory: ".", agent: "careful" });
  const { runId } = await runtime.runs.create({ threadId, prompt: "Write a greeting to hello.txt." });
  for await (const { type, payload } of runtime.runs.events(runId)) {
    if (type === "approval.requested") await runtime.approvals.answer(payload.approvalId, { decision: "approve" });
    if (type === "run.completed") console.log(payload.text);
  }
  console.log(await readFile(join(workspacesRoot, "hello.txt"), "utf8"));
} finally {
  await runtime.close();
  await model.close();
  for (const folder of [home, workspacesRoot]) await rm(folder, { recursive: true });
}
