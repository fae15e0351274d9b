// Hooks see each step, and can stop it.
import { type ClaudeAgentOptions, type HookCallback, query } from "longrein/sdk";
import { print, setUp } from "./setup.js";

const refuseDeploys: HookCallback = async (input) => {
  if (input.hook_event_name !== "PreToolUse" || !JSON.stringify(input.tool_input).includes("deploy")) return {};
  return {
    hookSpecificOutput: {
      hookEventName: "PreToolUse",
      permissionDecision: "deny",
      permissionDecisionReason: "No deploys on Fridays.",
    },
  };
};
const log: HookCallback = async (input) => {
  console.log(`[${input.hook_event_name}]`);
  return {};
};

await using example = await setUp([
  { toolCalls: [{ name: "Bash", input: { command: "echo build" } }] },
  { toolCalls: [{ name: "Bash", input: { command: "echo deploy" } }] },
  "The build ran, and the deploy was refused.",
]);
const options: ClaudeAgentOptions = {
  ...example.options,
  hooks: {
    UserPromptSubmit: [{ hooks: [log] }],
    // Without onFailure, a hook that throws lets the tool run.
    PreToolUse: [{ matcher: "Bash", hooks: [refuseDeploys], timeout: 10, onFailure: "block" }],
    PostToolUse: [{ hooks: [log] }],
    Stop: [{ hooks: [log] }],
  },
};
await print(query({ prompt: "Run `echo build`, then `echo deploy`.", options }));
