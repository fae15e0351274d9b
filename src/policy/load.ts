import { messageOf } from "../protocol/errors.js";
import type { Verdict } from "../protocol/tiers.js";
import { MAX_MATCH_MS, withinTime } from "../util/deadline.js";
import { actionsOf } from "./actions.js";
import { decide, withApproversOf } from "./decide.js";
import { type Action, type Finding, finding } from "./findings.js";
import { TooComplexError } from "./limits.js";
import { type Layers, readLayers } from "./policy-file.js";
import type { KnownTools } from "./rules/doubts.js";
import { tightening, type WorkspaceRules } from "./rules/workspace-rules.js";
import { ENGINE_TOOLS, parseToolName, type ToolName } from "./tool-names.js";
import type { Policy, PolicyContext, ToolCall } from "./types.js";

/** Loads a preset or a file. `known` is what its rules are checked against; a call is judged by its context's tools. */
export function loadPolicy(
  nameOrFile: string,
  { baseDir = process.cwd(), known = { tools: ENGINE_TOOLS } }: { baseDir?: string; known?: KnownTools } = {},
): Policy {
  const layers = readLayers(nameOrFile, baseDir, known);
  return {
    name: nameOrFile,
    files: layers.files,
    warnings: layers.warnings,
    judge(call: ToolCall, context: PolicyContext): Verdict {
      try {
        const tool = parseToolName(call.tool, context);
        const { workspaceRules } = context;
        const protectedFiles = [...layers.files, ...(context.protectedFiles ?? []), ...(workspaceRules?.files ?? [])];
        const actions = actionsOf(tool, call.input, { ...context, protectedFiles });
        const verdict = (): Verdict => verdictOf(layers, workspaceRules, tool, actions);
        const rules = [...layers.rules, workspaceRules?.tighten, workspaceRules?.loosen];
        return rules.some((each) => each?.length) ? inTime(verdict) : verdict();
      } catch (error) {
        return refusal(error);
      }
    },
  };
}

function verdictOf(
  layers: Layers,
  workspaceRules: WorkspaceRules | undefined,
  tool: ToolName,
  actions: readonly Action[],
): Verdict {
  const own = decide(layers, tool, actions);
  if (!workspaceRules || own.tier === "forbidden") return own;
  const tightened = tightening(workspaceRules, tool, actions);
  if (tightened) return withApproversOf([own], tightened);
  if (own.tier === "autonomous" || own.approvers || workspaceRules.loosen.length === 0) return own;
  return decide({ ...layers, rules: [...layers.rules, [...workspaceRules.loosen]] }, tool, actions);
}

/** A rule's glob becomes a regular expression, and a workspace's rules may have been written by an agent. */
function inTime<T>(match: () => T): T {
  return withinTime(MAX_MATCH_MS, match, () => {
    throw new TooComplexError(
      `The rules take more than ${MAX_MATCH_MS} ms to match. A path with many stars, in the policy or in the workspace's permissions, can do that.`,
    );
  });
}

/** What the workspace's `deny` and `ask` say of a call, with no policy. */
export function judgeByWorkspace(call: ToolCall, context: PolicyContext): Verdict | undefined {
  const { workspaceRules } = context;
  if (!workspaceRules?.tighten.length) return undefined;
  try {
    const tool = parseToolName(call.tool, context);
    const actions = actionsOf(tool, call.input, context);
    return inTime(() => tightening(workspaceRules, tool, actions));
  } catch (error) {
    return refusal(error);
  }
}

function refusal(error: unknown): Verdict {
  const { rule, fact, advice } = findingFor(error);
  return { tier: "forbidden", reason: `${fact} ${advice}`, rule };
}

function findingFor(error: unknown): Finding {
  if (error instanceof TooComplexError) return finding("too-complex", error.message);
  // The stack ran out, as it does on a sum of thousands of terms.
  if (error instanceof RangeError) return finding("too-complex", "The command nests too deeply.");
  return finding("invalid-call", `The call could not be judged: ${messageOf(error)}.`);
}
