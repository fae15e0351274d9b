import { differences, type Files } from "../workspace.js";
import type { Faults } from "./events.js";

/** One request to change a workspace's files, and how things stood afterwards. */
export interface ChangeEvidence {
  kind: "change";
  job: string;
  name: "rewind" | "undone rewind" | "apply" | "undone apply";
  before: Files;
  /** What the files are if it is made. */
  after: Files;
  /** The person's uncommitted files, and what they saved while Longrein was down. */
  persons: Files;
  found: Files;
  isAnswered: boolean;
  /** The kill left some of its files changed and some not. */
  wasHalfMade: boolean;
  /** Whether Longrein says that it was made. */
  isRecorded: boolean;
  /** Whether the server in the thread's box still runs. */
  hasProcesses: boolean;
}

export function* changeFaults(evidence: ChangeEvidence): Faults {
  const { name, before, after, persons, found, isAnswered, isRecorded, hasProcesses } = evidence;
  const lost = Object.keys(persons).filter((path) => found[path] !== persons[path]);
  const wrong = differences(found, isRecorded ? after : before).filter((path) => !(path in persons));
  const some = `${wrong.length} files are not so, such as ${wrong[0]}`;
  if (lost.length > 0) yield `the ${name} cost the person ${lost.join(", ")}`;
  if (wrong.length > 0) yield `the ${name} is on record as ${isRecorded ? "made" : "not made"}, but ${some}`;
  if (isAnswered && !isRecorded) yield `the ${name} was answered, and is not on record`;
  if (isRecorded && hasProcesses) yield `a process of the thread outlived the ${name}`;
}
