// Does one task with no server and nobody watching.
// ANTHROPIC_API_KEY=... npx tsx examples/doors/run-to-completion.ts FOLDER "Write hello.txt"
import { runToCompletion } from "longrein/ai";

const [cwd = ".", prompt = "What is in this folder?"] = process.argv.slice(2);
const { text, costUsd } = await runToCompletion({ prompt, cwd });
console.log(`${text} ($${costUsd.toFixed(4)})`);
