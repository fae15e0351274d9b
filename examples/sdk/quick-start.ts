// One prompt, one answer.
import { query } from "longrein/sdk";
import { setUp } from "./setup.js";

await using example = await setUp(["2 + 2 is 4."]);

for await (const message of query({ prompt: "What is 2 + 2?", options: example.options })) {
  if (message.type === "result" && message.subtype === "success") console.log(message.result);
}
