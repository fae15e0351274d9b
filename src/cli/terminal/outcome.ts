import type { LongreinApi } from "../../protocol/api.js";
import type { AuditRecord } from "../../protocol/audit.js";
import { percentCached, tokensIn } from "../../protocol/cache-share.js";
import { PLAN_TOOL } from "../../protocol/controls.js";
import type { FinalEventType } from "../../protocol/endings.js";
import type { RunEvent } from "../../protocol/events.js";
import { everyItem } from "../../util/pages.js";
import { summariseCall } from "./calls.js";
import { note } from "./output.js";
import { cost, indent, paint, plural, printable, visible } from "./text.js";

export function describeEnding(ending: RunEvent<FinalEventType>): string {
  if (ending.type === "run.cancelled") return paint("yellow", "Cancelled.");
  if (ending.type === "run.failed") {
    return `${paint("red", `Failed (${visible(ending.payload.code)}):`)} ${printable(ending.payload.message)}`;
  }
  const { usage } = ending.payload;
  const read = `${tokensIn(usage)} tokens in (${percentCached(usage)} from cache)`;
  return paint("dim", `Done: ${read}, ${usage.outputTokens} out, ${cost(ending.payload)}.`);
}

export function reachedTurnLimit(ending: RunEvent | undefined): ending is RunEvent<"run.failed"> {
  return ending?.type === "run.failed" && ending.payload.code === "max_turns";
}

/** The calls that a rule or a person refused, or that nobody was there to approve. A plan is not one of them. */
export async function refusalsIn(api: LongreinApi, runId: string): Promise<AuditRecord[]> {
  const refusals: AuditRecord[] = [];
  for await (const record of everyItem((page) =>
    api.audit.list({ runId, outcome: "refused", order: "oldest", ...page }),
  ))
    if (record.rule && record.toolName !== PLAN_TOOL) refusals.push(record);
  return refusals;
}

/** One line on those that lacked a person, or with `all` on every one. Undefined if there is nothing to say. */
export function describeRefusals(refusals: readonly AuditRecord[], { all = false }): string | undefined {
  const lacking = refusals.filter(({ decision }) => decision === "unattended" || decision === "expired");
  const others = all ? refusals.filter((each) => !lacking.includes(each)) : [];
  const sentence = (records: readonly AuditRecord[], why: string): string[] => {
    if (records.length === 0) return [];
    const tools = [...new Set(records.map(({ toolName }) => summariseCall(toolName, {})))].join(", ");
    return [`${plural(records.length, "call")} ${records.length === 1 ? "was" : "were"} refused ${why} (${tools}).`];
  };
  const sentences = [
    ...sentence(others, "by the policy or a person"),
    ...sentence(lacking, "for want of a person to approve"),
  ];
  return sentences.join(" ") || undefined;
}

/** Lists the calls that were denied only because nobody could be asked, and the setting that would let them run. */
export async function explainUnattended(api: LongreinApi, runId: string): Promise<void> {
  const denied = (await refusalsIn(api, runId)).filter(
    ({ decision, toolName }) => decision === "unattended" && toolName !== "AskUserQuestion",
  );
  const [first] = denied;
  if (!first) return;

  const calls = denied.map(({ toolName, input, workingDirectory }) =>
    summariseCall(toolName, input ?? {}, workingDirectory),
  );
  const tools = [...new Set(denied.map(({ toolName }) => toolName))];
  const needsHost = tools.some((tool) => tool === "WebFetch" || tool === "SandboxNetworkAccess");
  const needsSandbox = denied.some(({ toolName, sandbox }) => toolName === "Bash" && sandbox === false);
  const lines = [
    "These calls needed approval, and were denied because there is no terminal to ask at:",
    ...[...new Set(calls)].map((call) => indent(call)),
    `To allow them, set agents.${visible(first.agent)}.policy in longrein.yaml: to a policy file with a rule of`,
    `"tier: autonomous" for them, or to "trusting", which allows all that is not forbidden.`,
    ...(needsHost ? ["A host can also be listed in sandbox.allowedDomains."] : []),
    ...(needsSandbox ? ['With the sandbox on, most commands need no approval: see "longrein doctor".'] : []),
  ];
  note(paint("yellow", lines.join("\n")));
}
