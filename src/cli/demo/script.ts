import { randomUUID } from "node:crypto";
import type { ModelRequest, ModelToolResult } from "../../testing/model-request.js";
import type { Reply } from "../../testing/reply.js";

export const DEMO_PROMPT = "Fix the failing test";

/** There is no such file, so nothing is read even with the policy off. */
const OUTSIDE_FILE = "/srv/longrein-demo/supplier-prices.txt";
const LABEL = "[Scripted demo]";
const ENDING = "That is the whole script.";
const SWITCH = "For answers of its own, start Longrein with ANTHROPIC_API_KEY set.";
const SAMPLE_NAME = "longrein-demo-shop";
const BUG = "sum + item.priceCents,";
const FIX = "sum + item.priceCents * item.quantity,";
const TESTS = { command: "node --test", description: "Run the tests" };
const SHOP = { command: "node server.js > /tmp/shop.log 2>&1 &", description: "Start the shop" };
/** What Longrein tells a model whose box has gone. */
const PROCESSES_LOST = "left running were lost";
const WORD_DELAY_MS = 15;

type StepName = "look" | "test" | "read" | "fix" | "retest" | "serve" | "stray" | "changelog" | "record" | "reopen";

export interface Stage {
  /** Without a box, a server would run on the visitor's own machine, and no preview could show it. */
  hasBox: boolean;
}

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

function serve(text: string, { hasBox }: Stage): Reply {
  if (!hasBox) return stray(`${text} Commands have no box on this machine, so I do not start the shop.`);
  return step("serve", `${text} I start the shop in this thread's sandbox, so that you can try it.`, "Bash", SHOP);
}

const SUMMARY = "The subtotal in cart.js multiplies each price by its quantity, and the tests pass.";

/** What follows the result of each step. */
const AFTER: Record<StepName, (result: ModelToolResult, stage: Stage, conversation: string) => Reply> = {
  look: ({ text }) =>
    text.includes(SAMPLE_NAME)
      ? step("test", "First, the tests.", "Bash", TESTS)
      : stop("I could not find the sample shop here, and it is the only project that I know."),
  test({ text, isError }, stage) {
    if (!isError)
      return serve("The tests pass: an earlier run has fixed this copy. A new branch has the bug again.", stage);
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
  retest: ({ isError }, stage) => (isError ? stop("The tests have not passed.") : serve("All the tests pass.", stage)),
  serve: ({ isError }) => stray(isError ? "The shop did not start." : "It is starting on port 3000."),
  stray({ text }) {
    const verdict = text.includes("outside the workspace") ? "Refused, as it should be." : "The policy let it through.";
    return step("changelog", verdict, "Read", { file_path: "CHANGELOG.md" });
  },
  changelog: () =>
    step("record", "Last, a line in the changelog. This demo's policy leaves that to a person.", "Edit", {
      file_path: "CHANGELOG.md",
      old_string: "## Unreleased",
      new_string: "## Unreleased\n\n- Charge for every unit of an item.",
    }),
  record({ isError }, _stage, conversation) {
    const changelog = isError ? "The changelog was not approved, so it is as it was." : "The changelog has its line.";
    if (!conversation.includes(PROCESSES_LOST)) return say(`${SUMMARY} ${changelog} ${ENDING}`);
    return step(
      "reopen",
      `${changelog} Longrein tells me that the shop stopped meanwhile, so I start it again.`,
      "Bash",
      SHOP,
    );
  },
  reopen: () => say(`${SUMMARY} ${ENDING}`),
};

/** Plays the same repair for any prompt. What it says follows from what the tools really answered. */
export function demoScript({ toolResults, turn, text }: ModelRequest, stage: Stage): Reply {
  const result = turn > 0 ? toolResults.at(-1) : undefined;
  const next = Object.entries(AFTER).find(([name]) => result?.toolId.startsWith(`toolu_demo_${name}_`))?.[1];
  if (result && next) return next(result, stage, text);
  if (text.includes(ENDING)) {
    return say(`${LABEL} I have played my one script in this thread: the fix is in cart.js. ${SWITCH}`);
  }
  const opening = `${LABEL} Whatever the prompt, I look for the failing test in this sample and fix it.`;
  return step("look", opening, "Read", { file_path: "package.json" });
}
