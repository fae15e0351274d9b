// Each kind of failure has its own class.
import { join } from "node:path";
import { type ClaudeAgentOptions, CliConnectionError, CliNotFoundError, ProcessError, query } from "longrein/sdk";
import { print, setUp } from "./setup.js";

await using example = await setUp([]);

const mistakes: ClaudeAgentOptions[] = [
  { cliPath: join(example.cwd, "no-such-engine") },
  { cwd: join(example.cwd, "no-such-folder") },
  { extraArgs: { "no-such-flag": null } },
];

for (const mistake of mistakes) {
  try {
    await print(query({ prompt: "Hello", options: { ...example.options, ...mistake } }));
  } catch (error) {
    if (error instanceof CliNotFoundError) console.log(`No engine at ${error.cliPath}`);
    else if (error instanceof CliConnectionError) console.log(`Could not connect: ${error.message}`);
    else if (error instanceof ProcessError) console.log(`Exit code ${error.exitCode}: ${error.stderr.trim()}`);
    else throw error;
  }
}
