// Let the agent edit a file, and then undo it.
import { randomUUID } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { ClaudeAgentClient } from "longrein/sdk";
import { print, setUp } from "./setup.js";

await using example = await setUp([
  { toolCalls: [{ name: "Read", input: { file_path: "greeting.txt" } }] },
  { toolCalls: [{ name: "Edit", input: { file_path: "greeting.txt", old_string: "Helo", new_string: "Hello" } }] },
  "Fixed.",
]);
const file = join(example.cwd, "greeting.txt");
await writeFile(file, "Helo, world");

await using client = new ClaudeAgentClient({
  ...example.options,
  tools: ["Read", "Edit"],
  permissionMode: "acceptEdits",
  enableFileCheckpointing: true,
});
await client.connect();

const uuid = randomUUID();
const content = "Fix the typo in greeting.txt.";
await client.query({ type: "user", uuid, message: { role: "user", content }, parent_tool_use_id: null });
await print(client.receiveResponse());
console.log(`Edited: ${await readFile(file, "utf8")}`);

await client.rewindFiles(uuid);
console.log(`Rewound: ${await readFile(file, "utf8")}`);
