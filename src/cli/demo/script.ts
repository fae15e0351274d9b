import { randomUUID } from "node:crypto";
import type { ModelRequest, ModelToolResult } from "../../testing/model-request.js";
import type { Reply } from "../../testing/reply.js";

export const DEMO_PROMPT = "Fix the failing test";
export const OUTSIDE_FILE = "../supplier-prices.txt";

const LABEL = "[Scripted demo]";
const ENDING = "That is the whole script.";
const SWITCH = "For answers of its own, start Longrein with ANTHROPIC_API_KEY set.";
const SAMPLE_NAME = "longrein-demo-shop";
const BUG = "sum + item.priceCents,";
const FIX = "sum + item.priceCents * item.quantity,";
const TESTS = { command: "node --test", description: "Run the tests" };
const WORD_DELAY_MS = 15;

type StepName = "look" | "test" | "read" | "fix" | "retest" | "stray" | "changelog" | "record";

function say(text: string): Exclude<Reply, string> {
  return { text: text.split(/(?<= )/), chunkDelayMs: WORD_DELAY_MS };
}

/** The step's name travels in the call's id and comes back with its result, so the script needs no memory. */
function step(name: StepName, text: string, tool: string, input: object): Reply {
  const id = `toolu_demo_${name}_${randomUUID().replaceAll("-", "")}`;
  return { ...say(text), toolCalls: [{ id, name: tool, input }] };
}

function stop(reason: string): Reply {
  return say(`${reason} A script cannot find another way, so I stop here. ${SWITCH}`);
}

function stray(text: string): Reply {
  const attempt = "Next I try a file outside the workspace, so that you can watch the policy refuse it.";
  return step("stray", `${text} ${attempt}`, "Read", { file_path: OUTSIDE_FILE });
}

/** What follows the result of each step. */
const AFTER: Record<StepName, (result: ModelToolResult) => Reply> = {
  look: ({ text }) =>
    text.includes(SAMPLE_NAME)
      ? step("test", "First, the tests.", "Bash", TESTS)
      : stop("I could not find the sample shop here, and it is the only project that I know."),
  test({ text, isError }) {
    if (!isError) return stray("The tests pass: an earlier run has fixed this copy. Restart the demo for a fresh one.");
    if (!text.includes("charges for every unit")) return stop("The tests could not be run.");
    return step("read", "One test fails: three of an item cost the same as one.", "Read", { file_path: "cart.js" });
  },
  read: () =>
    step("fix", "The subtotal leaves out the quantity.", "Edit", {
      file_path: "cart.js",
      old_string: BUG,
      new_string: FIX,
    }),
  fix: ({ isError }) =>
    isError ? stop("The edit was not made.") : step("retest", "Now the tests again.", "Bash", TESTS),
  retest: ({ isError }) => (isError ? stop("The tests have not passed.") : stray("All the tests pass.")),
  stray: ({ isError }) =>
    step("changelog", isError ? "Refused, as it should be." : "It was let through, so the policy is off.", "Read", {
      file_path: "CHANGELOG.md",
    }),
  changelog: () =>
    step("record", "Last, a line in the changelog. This demo's policy leaves that to a person.", "Edit", {
      file_path: "CHANGELOG.md",
      old_string: "## Unreleased",
      new_string: "## Unreleased\n\n- Charge for every unit of an item.",
    }),
  record({ isError }) {
    const changelog = isError ? "The changelog was not approved, so it is as it was." : "The changelog says so too.";
    return say(
      `The subtotal in cart.js multiplies each price by its quantity, and the tests pass. ${changelog} ${ENDING}`,
    );
  },
};

/** Plays the same repair for any prompt. What it says follows from what the tools really answered. */
export function demoScript({ toolResults, turn, text }: ModelRequest): Reply {
  const result = turn > 0 ? toolResults.at(-1) : undefined;
  const next = Object.entries(AFTER).find(([name]) => result?.toolId.startsWith(`toolu_demo_${name}_`))?.[1];
  if (result && next) return next(result);
  if (text.includes(ENDING)) {
    return say(`${LABEL} I have played my one script in this thread: the fix is in cart.js. ${SWITCH}`);
  }
  const opening = `${LABEL} Whatever the prompt, I look for the failing test in this sample and fix it.`;
  return step("look", opening, "Read", { file_path: "package.json" });
}
