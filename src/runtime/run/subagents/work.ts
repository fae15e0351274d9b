// A subagent's work so far, as the log has it.
import { resolve } from "node:path";
import { newCall, type StagedBlock, type StagedResponse, stage } from "../../../engine/staged-response.js";
import { shorten } from "../../../util/text.js";
import { blocksOf, type Call, type Recap } from "../recap.js";

/** Of the results that a resumed subagent is given again: about half of the smallest context. */
const MAX_RESULTS_LENGTH = 400_000;
/** Of what a parent is told of a subagent that cannot go on. */
const REPORT_LENGTH = { whole: 60_000, input: 500, output: 4000 };
const LEFT_OUT = "[This result is no longer kept.]";

function callsOf(recap: Recap, { toolId }: Call): Call[] {
  return [...recap.calls.values()].filter(({ parentToolId }) => parentToolId === toolId);
}

/** The latest of `texts` that fit, and `undefined` for each earlier one. */
function latestWithin(room: number, texts: readonly string[]): (string | undefined)[] {
  let used = 0;
  return texts
    .toReversed()
    .map((text) => {
      used += text.length;
      return used <= room ? text : undefined;
    })
    .reverse();
}

/** How many of its responses have had all their results. */
export function turnsTaken(recap: Recap, delegation: Call): number {
  const calls = callsOf(recap, delegation);
  const open = calls.find(({ outcome }) => !outcome);
  return open ? open.turn - 1 : (calls.at(-1)?.turn ?? 0);
}

/** Its finished calls and their results, as messages of the API. */
export function stepsOf(recap: Recap, delegation: Call): unknown[] {
  const done = callsOf(recap, delegation).filter(({ outcome }) => outcome);
  const outputs = latestWithin(
    MAX_RESULTS_LENGTH,
    done.map(({ outcome }) => outcome?.output ?? ""),
  );
  const resultOf = (call: Call): unknown => ({
    type: "tool_result",
    tool_use_id: call.toolId,
    content: outputs[done.indexOf(call)] ?? LEFT_OUT,
    is_error: call.outcome?.isError,
  });
  return [...new Set(done.map(({ turn }) => turn))].flatMap((turn) => {
    const calls = done.filter((call) => call.turn === turn);
    return [
      { role: "assistant", content: calls.flatMap(blocksOf) },
      { role: "user", content: calls.map(resultOf) },
    ];
  });
}

/**
 * The calls that it had asked for and that had not started. A new engine lets no file be changed that it has not seen
 * read, so each such file that the subagent knew is read again first.
 */
export function owedCalls(recap: Recap, delegation: Call, folder: string): StagedResponse | undefined {
  const calls = callsOf(recap, delegation);
  const open = calls.filter(({ outcome }) => !outcome);
  const pathOf = ({ input }: Call): string | undefined => {
    const path = input.file_path ?? input.notebook_path;
    return typeof path === "string" ? resolve(folder, path) : undefined;
  };
  const isRead = ({ toolName }: Call): boolean => toolName === "Read";
  const changed = new Set(open.filter((call) => !isRead(call)).map(pathOf));
  const reads = [...changed].flatMap((path): StagedBlock[] => {
    const known = calls.filter((call) => path !== undefined && pathOf(call) === path);
    if (open.some((call) => isRead(call) && known.includes(call))) return [];
    const seen = known.filter(({ outcome }) => outcome?.isError === false);
    const input = seen.findLast(isRead)?.input ?? { file_path: path };
    return seen.length > 0 ? [newCall({ name: "Read", input })] : [];
  });
  const isNeededFirst = (call: Call): boolean => isRead(call) && changed.has(pathOf(call));
  const ordered = [...open.filter(isNeededFirst), ...open.filter((call) => !isNeededFirst(call))];
  return stage([...reads, ...ordered.flatMap(blocksOf)]);
}

/** For the parent of a subagent that was cut short. Empty if it had done nothing. */
export function reportOnWork(recap: Recap, delegation: Call): string {
  const steps = callsOf(recap, delegation).map(({ textBefore, toolName, input, outcome }) =>
    [
      textBefore && `It said: ${shorten(textBefore, REPORT_LENGTH.output)}`,
      `It called ${toolName} ${shorten(JSON.stringify(input), REPORT_LENGTH.input)}`,
      `${outcome?.isError ? "Error" : "Result"}: ${shorten(outcome?.output ?? "", REPORT_LENGTH.output)}`,
    ]
      .filter(Boolean)
      .join("\n"),
  );
  const lastWords = recap.saidBySubagent(delegation.toolId);
  if (lastWords) steps.push(`It said: ${shorten(lastWords, REPORT_LENGTH.output)}`);
  const kept = latestWithin(REPORT_LENGTH.whole, steps).filter(Boolean);
  const note = kept.length < steps.length ? `, but for its first ${steps.length - kept.length} steps` : "";
  return steps.length > 0 ? [`The subagent's work so far${note}:`, ...kept].join("\n\n") : "";
}
