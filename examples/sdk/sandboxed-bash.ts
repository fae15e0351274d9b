// Commands run without asking, and can write only in the working folder. Linux needs bubblewrap and socat.
import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { type ClaudeAgentOptions, query } from "longrein/sdk";
import { print, setUp } from "./setup.js";

const command = "touch inside.txt ../outside.txt";
await using example = await setUp([
  { toolCalls: [{ name: "Bash", input: { command } }] },
  "One of the two was refused.",
]);
const cwd = join(example.cwd, "project");
await mkdir(cwd);

const options: ClaudeAgentOptions = {
  ...example.options,
  cwd,
  allowedTools: ["Bash"],
  sandbox: { enabled: true, failIfUnavailable: true, allowUnsandboxedCommands: false },
};
await print(query({ prompt: `Run \`${command}\` once.`, options }));
console.log(`inside: ${existsSync(join(cwd, "inside.txt"))}, outside: ${existsSync(join(cwd, "../outside.txt"))}`);
