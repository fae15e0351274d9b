import type { CompleterResult } from "node:readline";
import { ADMIN } from "../../runtime/actor.js";
import { commandsMatching, completableAt, mentionOf, type TypedCommand } from "../../util/typed-controls.js";
import type { CommandRuntime } from "../connect.js";
import { visible } from "./text.js";

type Source = Pick<CommandRuntime, "client" | "core">;

export async function workspaceCommands({ client, core }: Source, workingDirectory: string): Promise<TypedCommand[]> {
  const listing = client?.commands.list({ workingDirectory }) ?? core?.as(ADMIN).workspaces.commands(workingDirectory);
  return (await listing)?.items ?? [];
}

async function pathsLike({ client, core }: Source, workingDirectory: string, text: string): Promise<string[]> {
  const found =
    client?.workspaces.find(workingDirectory, text) ?? core?.as(ADMIN).workspaces.find({ workingDirectory, text });
  return (await found)?.paths ?? [];
}

/** What Tab makes of a `/command` or an `@path` at the end of the line. */
export async function complete(
  source: Source,
  folder: string,
  own: readonly TypedCommand[],
  line: string,
): Promise<CompleterResult> {
  const at = completableAt(line);
  if (!at) return [[], line];
  const found =
    at.kind === "file"
      ? (await pathsLike(source, folder, at.text)).map(mentionOf)
      : commandsMatching(at.text, own, await workspaceCommands(source, folder)).map(({ name }) => `/${name} `);
  const safe = found.filter((each) => visible(each) === each && !/[\t\n]/.test(each));
  const longer = safe.filter((each) => each.startsWith(at.word));
  if (longer.length > 0) return [longer, at.word];
  // Readline puts what all the choices begin with in the word's place, which must not lose what was typed.
  const beginAlike = safe.length > 1 && safe.every((each) => each[1] === safe[0]?.[1]);
  return [beginAlike ? [...safe, at.word] : safe, at.word];
}
