// Asks a person over a transport of your own, here the terminal, before the bare SDK changes anything.
// ANTHROPIC_API_KEY=... npx tsx examples/doors/approval-proxy.ts FOLDER "Write hello.txt"
import { createInterface } from "node:readline/promises";
import { createApprovalProxy } from "longrein/ai";
import { query } from "longrein/sdk";

const [cwd = ".", prompt = "Write hello.txt"] = process.argv.slice(2);
const terminal = createInterface({ input: process.stdin, output: process.stdout });

const canUseTool = createApprovalProxy({
  ask: async ({ toolName, args }, { signal }) =>
    (await terminal.question(`${toolName} ${JSON.stringify(args)}\nApprove? `, { signal })) === "y",
});

const options = { cwd, canUseTool, permissionMode: "default" as const, settingSources: [] };
for await (const message of query({ prompt, options })) {
  if (message.type === "result" && message.subtype === "success") console.log(message.result);
}
terminal.close();
