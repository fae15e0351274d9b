import { findOwnership } from "../../store/ownerships.js";
import { findPerson } from "../../store/people.js";
import { readRequest, runsFrom } from "../../store/runs.js";
import type { Db } from "../../store/schema.js";
import type { ThreadRow } from "../../store/threads.js";

/** Git's variables for a commit's author. The committer stays whoever it was. */
export type Author = Readonly<Record<string, string>>;

export async function authorOf(db: Db, personId: string | undefined): Promise<Author> {
  const person = personId === undefined ? undefined : await findPerson(db, { id: personId });
  if (!person) return {};
  // Git refuses a name that is all punctuation.
  const name = [person.displayName, person.name].find((each) => /[\p{L}\p{N}]/u.test(each)) ?? person.id;
  return { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: person.email ?? `${person.id}@longrein.invalid` };
}

/** For what a thread has left uncommitted: the person who sent its last run, or else its owner. */
export async function authorOfThread(db: Db, thread: ThreadRow): Promise<Author> {
  const [last] = await runsFrom(db, thread.id, thread.run_count);
  const sender = last && (await readRequest(db, last.id)).request.personId;
  return authorOf(db, sender ?? (await findOwnership(db, thread.id))?.person_id);
}
