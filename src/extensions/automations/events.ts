// What can be told of a forge's event without asking anyone.
import type { Firing, Trigger } from "../../protocol/automations.js";
import { LongreinError } from "../../protocol/errors.js";
import { ADMIN } from "../../runtime/actor.js";
import type { Core } from "../../runtime/core.js";
import type { Repository, RepositoryEvent } from "../repositories.js";
import { isReport } from "./reports.js";

/** Only an admin, or the file, can give an automation a repository. */
export function repositoryOf(core: Pick<Core, "as">, url: string | undefined): Repository {
  const repository = url === undefined ? undefined : core.as(ADMIN).repositoryAt?.(url);
  if (repository) return repository;
  throw new LongreinError("conflict", "no_forge", "The automation is not one of a forge.");
}

export function causeOf({ kind }: RepositoryEvent): Firing["cause"] {
  return kind === "opened" || kind === "comment" ? "mention" : kind;
}

/** In lower case. A name in code or in a quotation calls nobody. */
export function mentionsIn(text: string): string[] {
  const prose = text.replace(/^ {0,3}>.*|^ {0,3}(```|~~~)[\s\S]*?(?:\1|(?![\s\S]))|`[^`\n]*`/gm, " ");
  return Array.from(prose.matchAll(/(?<![\w@/.-])@(\w[\w.-]*)(?![\w./-])/g), ([, name = ""]) =>
    name.replace(/\.{1,3}$/, "").toLowerCase(),
  );
}

export function textOf(event: RepositoryEvent & { kind: "opened" | "comment" }): string {
  return event.kind === "comment" ? event.text : event.issue.body;
}

export function mayConcern(on: Trigger, event: RepositoryEvent): boolean {
  if (event.kind === "check") return on.checks !== false;
  if (event.kind === "review") return on.reviews !== false && !event.remarks.some(({ text }) => isReport(text));
  if (event.kind !== "label")
    return on.mentions !== false && !isReport(textOf(event)) && mentionsIn(textOf(event)).length > 0;
  return on.label !== undefined && (event.label ?? on.label).toLowerCase() === on.label.toLowerCase();
}
