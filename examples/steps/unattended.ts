// One prompt with nobody to ask: forbidden calls are refused, and the rest run and are reported.
import { createTelemetryHook, isBlockedCommand, querySimple } from "longrein/flows";
import { setUp } from "../sdk/setup.js";

for (const command of ["sudo make install", "make test"]) {
  console.log(`${command}: ${isBlockedCommand(command) ? "blocked" : "not blocked"}`);
}

await using example = await setUp([
  { toolCalls: [{ name: "Bash", input: { command: "ls" } }] },
  "The folder is empty.",
]);
const report = [{ hooks: [createTelemetryHook(({ toolName, event }) => console.log(`${toolName} ${event}`))] }];
const hooks = { PostToolUse: report, PostToolUseFailure: report };
console.log(await querySimple("What is in this folder?", { ...example.options, hooks }));
