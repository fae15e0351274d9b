import type { AutomationFields } from "../../protocol/automations.js";
import { LongreinError } from "../../protocol/errors.js";
import { type Actor, fullName, requireScope, requireUnlimited } from "../../runtime/actor.js";
import type { Db } from "../../store/schema.js";
import { findToken } from "../../store/tokens.js";
import { secretVariableOf } from "./definition.js";
import type { AutomationRecord, Maker } from "./records.js";

export const MAKER_GONE = "maker_gone";

/** What it takes to set this work going. */
export function requireRightToRun(actor: Actor, { pullRequest }: AutomationFields): void {
  requireScope(actor, "run");
  if (pullRequest) requireScope(actor, "approve");
}

/** A variable is the server's, and a forge's events are read and answered with the server's token. */
export function requireRightToSave(actor: Actor, fields: AutomationFields): void {
  requireRightToRun(actor, fields);
  if (!fields.on.forge && secretVariableOf(fields.on).variable === undefined) return;
  requireUnlimited(actor);
  requireScope(actor, "admin");
}

export function requireRightToChange(actor: Actor, { name, maker }: AutomationRecord): void {
  if (maker === null) {
    const message = `"${name}" is in the settings file. Change it there and restart, or pause it.`;
    throw new LongreinError("conflict", "automation_in_file", message);
  }
  if (fullName(maker.actor) !== fullName(actor)) requireScope(actor, "admin");
}

export async function makerFrom(db: Db, { revoked, ...actor }: Actor): Promise<Maker> {
  const tokenHash = (await findToken(db, { name: fullName(actor) }))?.hash;
  if (revoked?.aborted) throw new LongreinError("unauthenticated", "token_invalid", "The token was revoked.");
  return { actor, tokenHash };
}

/** Who its work is done as: under its own name, with no more than its maker's rights. */
export function actorOf({ name, maker }: AutomationRecord): Actor {
  return { scopes: ["run", "approve"], ...maker?.actor, name: `automation:${name}` };
}

export async function requireMaker(db: Db, { maker }: AutomationRecord): Promise<void> {
  if (maker?.tokenHash === undefined || (await findToken(db, { hash: maker.tokenHash }))) return;
  const message = `It has the rights of "${maker.actor.name}", which was revoked or has expired. Save it again to give it yours.`;
  throw new LongreinError("forbidden", MAKER_GONE, message);
}
