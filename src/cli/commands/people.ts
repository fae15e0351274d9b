import type { Command } from "commander";
import type { Person, Session } from "../../protocol/people.js";
import { note, print, printJson } from "../terminal/output.js";
import { visible } from "../terminal/text.js";

interface CommonOptions {
  config?: string;
  json?: boolean;
}

function subcommand(parent: Command, name: string, description: string): Command {
  return parent
    .command(name, { isDefault: name === "list" })
    .description(description)
    .option("--config <file>", "the settings file")
    .option("--json", "write one JSON object a line");
}

export function registerPeople(program: Command): void {
  const session = program.command("session").description("list and end the sessions of signed-in browsers");
  subcommand(session, "list", "list them, the newest first")
    .option("--name <name>", "only this person's or token's")
    .action(listSessions);
  subcommand(session, "end", "sign a browser out on every server, and close its streams")
    .argument("[id]", "the session")
    .option("--name <name>", "instead, all of this person's or token's")
    .action(endSessions);

  const people = program.command("people").description("list and remove the people who have signed in");
  subcommand(people, "list", "list them, with the groups of their last sign-in").action(listPeople);
  subcommand(people, "remove", "end a person's sessions, and forget their groups until they sign in again")
    .argument("<name>", "their name or id")
    .option("--stop-runs", "also cancel the runs and flows that they started")
    .action(removePerson);
}

async function listSessions({ config, json, name }: CommonOptions & { name?: string }): Promise<void> {
  const { allOf, asAdmin } = await import("../admin.js");
  await asAdmin(config, async ({ sessions }) => {
    const all = await allOf((page) => sessions.list({ ...page, name }));
    for (const each of all) json ? printJson(each) : print(describeSession(each));
    if (all.length === 0) note("No browser is signed in.");
  });
}

async function endSessions(
  id: string | undefined,
  { config, json, name }: CommonOptions & { name?: string },
): Promise<void> {
  const [{ allOf, asAdmin }, { usageError }] = await Promise.all([import("../admin.js"), import("../exit.js")]);
  if ((id === undefined) === (name === undefined)) throw usageError("Give either a session's id or --name.");
  await asAdmin(config, async ({ sessions }) => {
    const ending = id === undefined ? await allOf((page) => sessions.list({ ...page, name })) : [{ sessionId: id }];
    if (ending.length === 0) throw usageError('No session has that name. "longrein session list" shows them.');
    for (const { sessionId } of ending) {
      await sessions.end(sessionId);
      if (json) printJson({ sessionId, ended: true });
      else print(`Ended ${sessionId}.`);
    }
  });
}

async function listPeople({ config, json }: CommonOptions): Promise<void> {
  const { allOf, asAdmin } = await import("../admin.js");
  await asAdmin(config, async ({ people }) => {
    const all = await allOf(people.list);
    for (const each of all) json ? printJson(each) : print(describePerson(each));
    if (all.length === 0) note("Nobody has signed in with an OpenID provider.");
  });
}

async function removePerson(
  given: string,
  { config, json, stopRuns }: CommonOptions & { stopRuns?: boolean },
): Promise<void> {
  const { allOf, asAdmin } = await import("../admin.js");
  await asAdmin(config, async ({ people }) => {
    const named = (await allOf(people.list)).find(({ name }) => name.toLowerCase() === given.toLowerCase());
    const personId = named?.personId ?? given;
    await people.remove(personId, { stopRuns });
    if (json) printJson({ personId, removed: true });
    else print(`Removed ${visible(named?.name ?? given)}. Only the provider can keep them from signing in again.`);
  });
}

function describeSession({ sessionId, name, createdAt, expiresAt, address, userAgent }: Session): string {
  return visible(`${sessionId}  ${name}  since ${createdAt}  until ${expiresAt}  from ${address}  ${userAgent}`);
}

function describePerson({ name, displayName, groups, scopes, signedInAt }: Person): string {
  const rights = `groups: ${groups.join(", ") || "none"}  scopes: ${scopes.join(", ") || "none"}`;
  return visible(`${name}  ${displayName}  ${rights}  signed in ${signedInAt.slice(0, 10)}`);
}
