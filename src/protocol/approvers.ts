// Who may answer an approval. It has no schema, so that the console and the CLI can ask without loading zod.
import type { Approvers } from "./tiers.js";

/** Whoever gives an answer. A token has no `groups`. */
export interface Answerer {
  name: string;
  tenant?: string | undefined;
  groups?: readonly string[] | undefined;
  login?: string | undefined;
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

/** A run may know a person by their login at a forge, or by a token's name. To exclude one too many is the safer mistake. */
function aliasesOf({ name, groups, login = name }: Answerer): string[] {
  return groups ? [name, login, name.replace(/@.*/, "")] : [name];
}

export function excludesStarter(approvers: Reserved["approvers"]): boolean {
  return approvers?.some(({ excludeStarter }) => excludeStarter) ?? false;
}

/** Whether `who` is one of those that every rule asks for. Scopes and limits are another matter. */
export function isApprover({ approvers = [], excluded }: Reserved, who: Answerer): boolean {
  const isExcluded = excludesStarter(approvers) && aliasesOf(who).some((name) => hasName(excluded, name));
  return !isExcluded && approvers.every((each) => admits(each, who));
}

/** Why it is asked and who may answer, for a door that has room for one text. */
export function reasonWithApprovers(approval: Reserved & { reason: string }): string {
  return [approval.reason, describeApprovers(approval)].filter(Boolean).join(" ");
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
