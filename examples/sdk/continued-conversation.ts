// A second engine picks up where the first one stopped.
import { query } from "longrein/sdk";
import { print, setUp } from "./setup.js";

await using example = await setUp(({ turn, prompt, text }) =>
  turn === 0 && prompt.includes("?") ? `Your number is ${/\d+(?= is my number)/.exec(text)?.[0]}.` : "Noted.",
);

let sessionId: string | undefined;
for await (const message of query({ prompt: "17 is my number.", options: example.options })) {
  if (message.type === "result") sessionId = message.session_id;
}

// `continue: true` takes the folder's latest conversation instead, and `forkSession` leaves the original as it was.
await print(query({ prompt: "What is my number?", options: { ...example.options, resume: sessionId } }));
