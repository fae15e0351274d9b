// Decide on each call that needs permission, and change its input.
import { readdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { type CanUseTool, query } from "longrein/sdk";
import { print, setUp } from "./setup.js";

await using example = await setUp([
  { toolCalls: [{ name: "Write", input: { file_path: "notes.txt", content: "Hello" } }] },
  { toolCalls: [{ name: "Bash", input: { command: "touch other.txt" } }] },
  "I wrote a draft, and may not run commands.",
]);

const canUseTool: CanUseTool = async (name, input) => {
  if (name !== "Write") return { behavior: "deny", message: "Only Write is allowed here." };
  const draft = join(example.cwd, `draft-${basename(String(input.file_path))}`);
  return { behavior: "allow", updatedInput: { ...input, file_path: draft } };
};

const prompt = "Write Hello to notes.txt, then run `touch other.txt`.";
await print(query({ prompt, options: { ...example.options, canUseTool } }));
console.log(`Files: ${(await readdir(example.cwd)).join(", ")}.`);
