// Gives an AI SDK model a coding agent as a tool. A mock stands in for your application's own model.
// ANTHROPIC_API_KEY=... npx tsx examples/doors/ai-sdk-tool.ts FOLDER "Write hello.txt"
import { generateText } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { createClaudeCodeTool } from "longrein/ai";

const [root = ".", prompt = "What is in this folder?"] = process.argv.slice(2);

const model = new MockLanguageModelV3({
  doGenerate: {
    content: [{ type: "tool-call", toolCallId: "1", toolName: "code", input: JSON.stringify({ prompt }) }],
    finishReason: { unified: "tool-calls", raw: undefined },
    usage: {
      inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
      outputTokens: { total: 0, text: 0, reasoning: 0 },
    },
    warnings: [],
  },
});

const { staticToolResults } = await generateText({ model, prompt, tools: { code: createClaudeCodeTool({ root }) } });
for (const { output } of staticToolResults) console.log(output.success ? output.output : output.error);
