import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { query as bareQuery, type Options } from "@anthropic-ai/claude-agent-sdk/core";
import { type Flow, HANDOFF_ENVELOPE_SCHEMA, runFlow } from "longrein/flows";
import { startScriptedModel } from "longrein/testing";
import { type Figure, median, type Suite, timed } from "../measure.js";

const STEPS = 10;
const PAIRS = 3;
const TOOLS = ["Read", "Grep"];
const HANDOFF = { step_id: "a", flow_key: "bench", run_id: "a", status: "VERIFIED", summary: "Done.", confidence: 1 };

const flow: Flow = {
  key: "bench",
  title: "Ten steps",
  inputs: {},
  steps: Array.from({ length: STEPS }, (_, index) => ({
    id: `step${index}`,
    role: "Do the work.",
    tools: TOOLS,
    routing: { kind: "linear", next: index + 1 < STEPS ? `step${index + 1}` : null },
  })),
};

/** Gives the session's id. */
async function ask(prompt: string, options: Options): Promise<string> {
  let sessionId: string | undefined;
  for await (const message of bareQuery({ prompt, options })) {
    if (message.type !== "result" || message.subtype !== "success") continue;
    if (!options.outputFormat || message.structured_output) sessionId = message.session_id;
  }
  if (sessionId === undefined) throw new Error("A bare query gave no answer.");
  return sessionId;
}

/** The phases that the flow has: Work, and a Finalize that sees it. A linear step has no Route. */
async function barePhases(options: Options): Promise<void> {
  for (const { role } of flow.steps) {
    const resume = await ask(role, options);
    await ask("Write the handoff.", {
      ...options,
      resume,
      outputFormat: { type: "json_schema", schema: HANDOFF_ENVELOPE_SCHEMA },
    });
  }
}

export const run: Suite = async (): Promise<Figure[]> => {
  await using model = await startScriptedModel(({ toolNames, turn }) =>
    toolNames.includes("StructuredOutput") && turn === 0
      ? { toolCalls: [{ name: "StructuredOutput", input: HANDOFF }] }
      : "Done.",
  );
  const scratch = mkdtempSync(join(tmpdir(), "longrein-bench-"));
  const cwd = join(scratch, "work");
  mkdirSync(cwd);
  const env = { ...model.env, PATH: process.env.PATH, HOME: scratch };
  const bareOptions: Options = {
    cwd,
    env: { ...env, CLAUDE_CONFIG_DIR: join(scratch, ".claude") },
    settingSources: [],
    tools: TOOLS,
  };

  // Opening and closing the runtime count towards the flow's time.
  async function wholeFlow(): Promise<void> {
    const { status, error } = await runFlow(flow, { cwd, env, home: join(scratch, "home") });
    if (status !== "completed") throw new Error(`The flow is ${status}: ${error?.message}`);
  }

  const bare: number[] = [];
  const ours: number[] = [];
  const sides = [
    async (): Promise<unknown> => bare.push(await timed(() => barePhases(bareOptions))),
    async (): Promise<unknown> => ours.push(await timed(wholeFlow)),
  ];
  try {
    for (let pair = 0; pair < PAIRS; pair++) {
      for (const side of pair % 2 ? sides.toReversed() : sides) await side();
    }
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
  const baseline = `${median(ours).toFixed(0)} ms against ${median(bare).toFixed(0)} ms as ${2 * STEPS} bare queries`;
  return [{ measure: `Flows: ${STEPS} steps`, value: median(ours) / median(bare), unit: "×", baseline, target: 0.7 }];
};
