// Tools that run in this process, with typed arguments.
import { createSdkMcpServer, query, tool } from "longrein/sdk";
import { z } from "zod";
import { print, setUp } from "./setup.js";

const divide = tool("divide", "Divides a by b.", { a: z.number(), b: z.number() }, async ({ a, b }) => {
  if (b === 0) throw new Error("Cannot divide by zero.");
  return { content: [{ type: "text", text: String(a / b) }] };
});
const calculator = createSdkMcpServer({ name: "calculator", tools: [divide] });

// A test can call a tool with no engine.
console.log((await calculator.callTool("divide", { a: 1, b: 4 })).content);

await using example = await setUp([
  { toolCalls: [{ name: "mcp__calculator__divide", input: { a: 84, b: 2 } }] },
  { toolCalls: [{ name: "mcp__calculator__divide", input: { a: 1, b: 0 } }] },
  "The first is 42; the second has no answer.",
]);
const options = { ...example.options, mcpServers: { calculator }, allowedTools: ["mcp__calculator__divide"] };
await print(query({ prompt: "Use the calculator for 84 / 2, then for 1 / 0.", options }));
