import type { AutomationFields } from "../../protocol/automations.js";
import { LongreinError } from "../../protocol/errors.js";
import { type Actor, ADMIN, fullName, requireScope, requireScopeAt, requireUnlimited } from "../../runtime/actor.js";
import { actorOfPerson } from "../../runtime/people/actors.js";
import type { Db } from "../../store/schema.js";
import { findToken } from "../../store/tokens.js";
import { secretVariableOf } from "./definition.js";
import type { AutomationRecord, Maker } from "./records.js";
import type { Keeper } from "./tables.js";

type Work = Pick<AutomationRecord, "fields" | "agent" | "workspace">;

/** What it takes to set this work going. */
export function requireRightToRun(actor: Actor, work: Work): void {
  requireScopeAt(actor, "run", work);
  if (work.fields.pullRequest) requireScopeAt(actor, "approve", work);
}

/** A variable is the server's, and a forge's events are read and answered with the server's token. */
export function requireRightToTrigger(actor: Actor, { on }: AutomationFields): void {
  if (!on.forge && secretVariableOf(on).variable === undefined) return;
  requireUnlimited(actor);
  requireScope(actor, "admin");
}

export function isMaker(actor: Actor, maker: Maker | null): boolean {
  return maker !== null && fullName(maker.actor) === fullName(actor) && maker.personId === actor.person?.id;
}

export function requireRightToChange(actor: Actor, automation: AutomationRecord): void {
  const { name, maker } = automation;
  if (maker === null) {
    const message = `"${name}" is in the settings file. Change it there and restart, or pause it.`;
    throw new LongreinError("conflict", "automation_in_file", message);
  }
  if (!isMaker(actor, maker)) requireScopeAt(actor, "admin", automation);
}

/** Its work is no person's own, so its threads are hidden from nobody. */
function rightsOf({ name, scopes, tenant, agents, workspaces, grants }: Actor): Actor {
  return { name, scopes, tenant, agents, workspaces, grants };
}

export async function makerFrom(db: Db, actor: Actor): Promise<Maker> {
  const token = actor.person ? undefined : await findToken(db, { name: fullName(actor) });
  if (!token && !actor.person && fullName(actor) !== ADMIN.name)
    throw new LongreinError("unauthenticated", "token_invalid", "The token was revoked.");
  return { actor: rightsOf(actor), tokenHash: token?.hash, personId: actor.person?.id };
}

/** With the rights that it was saved with. They serve to look at work that it has started, and for nothing more. */
export function readerFor({ name, maker }: AutomationRecord): Actor {
  return { scopes: ["run", "approve"], ...maker?.actor, name: `automation:${name}` };
}

async function makerNow(keeper: Keeper, { actor, tokenHash, personId }: Maker): Promise<Actor | undefined> {
  if (personId !== undefined) return actorOfPerson(keeper, { id: personId });
  return tokenHash === undefined || (await findToken(keeper.store.db, { hash: tokenHash })) ? actor : undefined;
}

/** Who its work is done as: under its own name, with the rights that its maker has now. `by` set this firing off. */
export async function actorFor(keeper: Keeper, automation: AutomationRecord, by?: string): Promise<Actor> {
  const { maker, fields } = automation;
  const reader = readerFor(automation);
  const actsFor = [maker?.actor.name, by].filter((name) => name !== undefined);
  if (!maker) return { ...reader, actsFor };
  const current = await makerNow(keeper, maker);
  if (!current) {
    const message = `It has the rights of "${maker.actor.name}", who no longer has any. Save it again to give it yours.`;
    throw new LongreinError("forbidden", "maker_gone", message, { details: { pauses: true } });
  }
  requireRightToTrigger(current, fields);
  requireRightToRun(current, automation);
  return { ...rightsOf(current), name: reader.name, actsFor };
}
