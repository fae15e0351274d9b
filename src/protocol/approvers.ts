import { z } from "zod";

/** What one rule of a policy asks of whoever answers. With neither list, the `approve` scope is enough. */
export const approversSchema = z.object({
  groups: z.array(z.string()).optional().describe("Signed-in people in any of these may answer."),
  tokens: z.array(z.string()).optional().describe("So may the tokens of these names."),
  excludeStarter: z.boolean().optional().describe("Not whoever started or steered the run."),
});
export type Approvers = z.infer<typeof approversSchema>;

/** Whoever gives an answer. A token has no `groups`. */
export interface Answerer {
  name: string;
  tenant?: string | undefined;
  groups?: readonly string[] | undefined;
}

/** An approval, as far as it says who may answer it. */
export interface Reserved {
  approvers?: readonly Approvers[] | undefined;
  excluded?: readonly string[] | undefined;
}

function hasName(names: readonly string[] | undefined, name: string): boolean {
  return names?.some((each) => each.toLowerCase() === name.toLowerCase()) ?? false;
}

function admits({ groups, tokens }: Approvers, who: Answerer): boolean {
  if (!groups && !tokens) return true;
  if (who.groups) return who.groups.some((group) => groups?.includes(group));
  // A tenant names its own tokens, and could give one any name.
  return hasName(tokens, who.tenant === undefined ? who.name : `${who.tenant}/${who.name}`);
}

export function excludesStarter(approvers: Reserved["approvers"]): boolean {
  return approvers?.some(({ excludeStarter }) => excludeStarter) ?? false;
}

/** Whether `who` is one of those that every rule asks for. Scopes and limits are another matter. */
export function isApprover({ approvers = [], excluded }: Reserved, who: Answerer): boolean {
  return approvers.every((each) => admits(each, who)) && !(excludesStarter(approvers) && hasName(excluded, who.name));
}

/** Such as "Only someone in release may answer, and not ana." Undefined if anyone with the scope may. */
export function describeApprovers({ approvers = [], excluded }: Reserved): string | undefined {
  const named = approvers.flatMap(({ groups, tokens }) => {
    const ways = [groups && `someone in ${groups.join(" or ")}`, tokens && `the token ${tokens.join(" or ")}`];
    return ways.filter(Boolean).join(", or ") || [];
  });
  const only = [...new Set(named)].join(" who is also ");
  if (!excludesStarter(approvers)) return only ? `Only ${only} may answer.` : undefined;
  const starters = excluded ? `${excluded.join(" or ")}, who asked for this work` : "whoever started the run";
  return only ? `Only ${only} may answer, and not ${starters}.` : `Any approver may answer but ${starters}.`;
}
