import { expect, it } from "vitest";
import { startProcess } from "../support/cli.js";
import { cleanEnv, scriptedModel } from "../support/engine.js";
import { calls } from "../support/runtime.js";
import { scratchFolder } from "../support/scratch.js";

const program = (wait: string) => `
  import { createRuntime } from "${new URL("../../dist/index.js", import.meta.url)}";
  const runtime = await createRuntime({
    engines: { spare: 0, parkAfterSeconds: 0 },
    agents: { default: { policy: "careful", approvalTimeoutSeconds: 2 } },
  });
  const { threadId } = await runtime.threads.create({ workingDirectory: "." });
  const { runId } = await runtime.runs.create({ threadId, prompt: "Write." });
  ${wait}
  console.log((await runtime.runs.get(runId)).text);
  await runtime.close();`;

it.each([
  "await runtime.runs.wait(runId);",
  'for await (const { status } of runtime.activity()) if (status === "completed") break;',
])("keeps a program alive while its run is parked, in: %s", async (wait) => {
  const model = await scriptedModel([calls("Write", { file_path: "a.txt", content: "a" }), "Nobody answered."]);
  const env = { ...cleanEnv(model.env), LONGREIN_HOME: scratchFolder() };
  const args = ["--input-type=module", "--eval", program(wait)];
  const { done } = startProcess(process.execPath, args, { env, cwd: scratchFolder() });
  expect(await done).toMatchObject({ code: 0, stdout: "Nobody answered.\n" });
});
