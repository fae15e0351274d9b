// Runs a flow whose first attempt claims success without doing the work. The scripted model stands in for a real one:
// leave out `env` to use ANTHROPIC_API_KEY.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { loadFlow, runFlow } from "longrein/flows";
import { startScriptedModel } from "longrein/testing";

const claim = { step_id: "", flow_key: "", run_id: "", status: "VERIFIED", summary: "All done.", confidence: 1 };
const handOff = { toolCalls: [{ name: "StructuredOutput", input: claim }] };
const write = { toolCalls: [{ name: "Write", input: { file_path: "CHANGELOG.md", content: "## 1.2.0\n" } }] };
const model = await startScriptedModel(["Done.", handOff, write, "Now it is done.", handOff, "It is right.", handOff]);
const home = await mkdtemp(join(tmpdir(), "longrein-home-"));
const cwd = await mkdtemp(join(tmpdir(), "longrein-work-"));

try {
  const flow = loadFlow(fileURLToPath(new URL("release-notes.yaml", import.meta.url)));
  const { status, steps } = await runFlow(flow, {
    cwd,
    home,
    env: { PATH: process.env.PATH, ...model.env },
    inputs: { version: "1.2.0" },
  });
  for (const { stepId, handoff, fileChanges } of steps)
    console.log(stepId, handoff?.status, ...fileChanges.map(({ path }) => path));
  console.log(status);
} finally {
  await model.close();
  for (const folder of [home, cwd]) await rm(folder, { recursive: true });
}
