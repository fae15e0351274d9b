import { shellWord } from "../../util/text.js";
import { DEMO_PROMPT } from "./script.js";

export interface DemoFacts {
  url: string;
  token: string | undefined;
  home: string;
  workingDirectory: string;
  /** Whether a command in another terminal finds the demo without being told where it is. */
  isFound: boolean;
  /** It was stopped with a run unfinished. */
  isResumed: boolean;
  hasBox: boolean;
}

const RESUMED = "The demo is back, with the run that was unfinished when it stopped. Go back to your browser.";
const NO_BOX = "Commands have no box here, so the demo leaves out the preview. On Linux, install bubblewrap and socat.";

export function describeKept(): string {
  const command = process.env.npm_lifecycle_event === "start" ? "npm start" : "the same command";
  return `The demo has an unfinished run, which is kept. To go on with it, run ${command} again.`;
}

export function describeDemo(facts: DemoFacts): string[] {
  const { url, token, home, workingDirectory, isFound, isResumed, hasBox } = facts;
  if (isResumed)
    return ["", RESUMED, "Its model is scripted. For a real model, start again with ANTHROPIC_API_KEY set."];
  const underNpm = process.env.npm_lifecycle_event !== undefined;
  const longrein = `${isFound ? "" : `LONGREIN_HOME=${shellWord(home)} `}${underNpm ? "npx " : ""}longrein`;
  const auth = token ? ` -H ${shellWord(`Authorization: Bearer ${token}`)}` : "";
  const idOf = (name: string): string => `sed 's/.*"${name}":"\\([^"]*\\)".*/\\1/'`;
  return [
    "",
    "This is the DEMO, and its model is scripted: whatever you ask, it fixes one failing test in a copy of a sample.",
    "The engine, the tools, the policy and the approval are real, and none of your own files is touched.",
    ...(hasBox ? [] : [NO_BOX]),
    "",
    'Open the Web UI link above, and press "Start the demo". It guides you from there, and takes two minutes.',
    "",
    "Or in another terminal:",
    `  ${longrein} run${isFound ? "" : ` --cwd ${shellWord(workingDirectory)}`} "${DEMO_PROMPT}"`,
    "",
    "Or over HTTP:",
    `  api() { curl -sSN${auth} -H 'Content-Type: application/json' "${url}$@"; }`,
    `  thread=$(api /threads -d ${shellWord(JSON.stringify({ workingDirectory }))} | ${idOf("threadId")})`,
    `  run=$(api /runs -d '{"threadId":"'$thread'","prompt":"${DEMO_PROMPT}"}' | ${idOf("runId")})`,
    "  api /runs/$run/events",
    `When that run waits for you, answer in the console or with: ${longrein} approvals`,
    "",
    "To switch to a real model, stop this with Ctrl-C and start again with a key:",
    `  ANTHROPIC_API_KEY=sk-ant-... WORKSPACES_ROOT=/path/to/your/projects ${underNpm ? "npm start" : "longrein serve"}`,
  ];
}
