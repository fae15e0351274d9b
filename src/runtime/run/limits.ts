import { costToday } from "../../store/spending.js";
import { whenReachable } from "../../store/when-reachable.js";
import type { Plan } from "../plan/types.js";
import { OUTPUT_TOOL } from "../tools/structured-output.js";
import type { Ending, Job } from "./job.js";

/** How often the model may give an answer that misses the schema, or no answer at all. */
export const MAX_OUTPUT_TRIES = 3;

export function turnLimit(maxTurns: number): Ending {
  return {
    kind: "failed",
    code: "max_turns",
    message: `The run reached its limit of ${maxTurns} ${maxTurns === 1 ? "turn" : "turns"}. Send a prompt to go on. To allow more, raise maxTurns for a run or an agent, or MAX_AGENT_TURNS.`,
  };
}

export function hasBudget({ limits }: Plan): boolean {
  return (limits.costUsd ?? limits.daily ?? limits.others[0]) !== undefined;
}

export async function spentBudget({ journal, context }: Job, { limits }: Plan): Promise<Ending | undefined> {
  const exceeded = (message: string): Ending => ({ kind: "failed", code: "budget_exceeded", message });
  const { costUsd, daily } = limits;
  if (costUsd !== undefined && journal.spent.costUsd >= costUsd)
    return exceeded(`The run has spent its budget of $${costUsd}. Raise maxBudgetUsd to allow more.`);
  for (const overspent of limits.others) {
    await journal.flush();
    const reason = await whenReachable(context.closed, overspent);
    if (reason) return exceeded(reason);
  }
  if (!daily) return undefined;
  await journal.flush();
  if ((await whenReachable(context.closed, () => costToday(context.store.db, daily))) < daily.costUsd) return undefined;
  return exceeded(
    `Agent "${daily.agent}" has spent its budget of $${daily.costUsd} for today (UTC). Raise dailyBudgetUsd, or wait.`,
  );
}

export function missingOutput(detail: string): Ending {
  return {
    kind: "failed",
    code: "invalid_output",
    message: `The model gave no answer that matches outputSchema in ${MAX_OUTPUT_TRIES} tries. ${detail}`.trim(),
  };
}

/** The ending that the run's calls have already settled: its structured answer, or the one call that it was for. */
export function endingFromCalls({ recap, brief }: Job, plan: Plan): Ending | undefined {
  const calls = [...recap.calls.values()].filter(({ parentToolId }) => !parentToolId);
  if (brief.call) {
    const outcome = calls[0]?.outcome;
    if (!outcome) return undefined;
    const { output, ...how } = outcome;
    return { kind: "completed", text: output, output: { ...how, input: calls[0]?.input } };
  }
  if (!plan.output) {
    // With nobody to accept it, the plan is the run's answer.
    return plan.waits.unattended && recap.plan ? { kind: "completed", text: recap.plan.text } : undefined;
  }
  const tries = calls.filter(({ toolName, outcome }) => toolName === OUTPUT_TOOL && outcome && !outcome.unknown);
  const accepted = tries.findLast(({ outcome }) => !outcome?.isError);
  // A turn follows an accepted answer only to take in a steering message, which may change the answer.
  if (accepted?.turn === recap.turn) {
    const output = plan.output.valueOf(accepted.input);
    return { kind: "completed", text: accepted.textBefore || JSON.stringify(output), output };
  }
  const misses = accepted ? tries.length - 1 - tries.indexOf(accepted) : tries.length;
  return misses >= MAX_OUTPUT_TRIES ? missingOutput(tries.at(-1)?.outcome?.output ?? "") : undefined;
}

export function priceUnknown(models: Iterable<string>): string {
  return `The price of ${[...models].join(", ")} is unknown, so budgets count a guess at it. Set it under prices in longrein.yaml.`;
}
