// Two steps, each in a fresh context. The second knows only the files and the first one's handoff.
import { StepSessionClient } from "longrein/flows";
import type { Reply } from "longrein/testing";
import { setUp } from "../sdk/setup.js";

const answer = (input: object): Reply => ({ toolCalls: [{ name: "StructuredOutput", input }] });
const handoff = (step_id: string, summary: string): Reply =>
  answer({ step_id, flow_key: "greet", run_id: "1", status: "VERIFIED", summary, confidence: 0.9 });

await using example = await setUp([
  { toolCalls: [{ name: "Write", input: { file_path: "hello.txt", content: "Hello\n" } }] },
  "Written.",
  handoff("write", "hello.txt holds the greeting."),
  { toolCalls: [{ name: "Read", input: { file_path: "hello.txt" } }] },
  "It reads well.",
  handoff("review", "The greeting is correct."),
  answer({ decision: "terminate", reason: "Nothing is left to fix.", confidence: 0.9, needs_human: false }),
]);

const client = new StepSessionClient(example.options);
const flow = { flowKey: "greet", runId: "1" };
const written = await client.runStep({ ...flow, stepId: "write", tools: ["Write"], prompt: "Greet in hello.txt." });
const reviewed = await client.runStep({
  ...flow,
  stepId: "review",
  tools: ["Read"],
  prompt: "Review the greeting.",
  handoffs: [written.handoff],
  routes: [{ decision: "loop", stepId: "write" }, { decision: "terminate" }],
});

for (const { handoff } of [written, reviewed]) console.log(`${handoff.step_id}: ${handoff.status}. ${handoff.summary}`);
console.log(`Next: ${reviewed.routing?.decision}`);
