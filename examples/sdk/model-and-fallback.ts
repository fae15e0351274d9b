// A second model answers when the first is overloaded.
import { query } from "longrein/sdk";
import { setUp } from "./setup.js";

await using example = await setUp(({ model }) =>
  model.includes("opus") ? { error: { status: 529, headers: { "retry-after-ms": "1" } } } : "Hello.",
);

const options = { ...example.options, model: "opus", fallbackModel: "haiku" };
for await (const message of query({ prompt: "Say hello.", options })) {
  if (message.type === "assistant") console.log(`Answered by ${message.message.model}`);
}
