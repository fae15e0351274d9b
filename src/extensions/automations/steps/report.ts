import { repositoryOf } from "../events.js";
import { markOf } from "../reports.js";
import type { Step } from "./hold.js";

/** A forge takes no idempotency key, so the comment is looked for first: a try may have ended before its answer came. */
export async function report({ core, hold }: Step): Promise<void> {
  const { id, status, detail } = hold.firing;
  const { origin, report: text } = detail;
  if (origin && text !== undefined) {
    const repository = repositoryOf(core, origin.repository);
    const mark = markOf(id);
    if (!(await repository.comments(origin, origin.at)).some((comment) => comment.includes(mark))) {
      await hold.save();
      // First, where an answer that leaves a block of code open cannot show it.
      await repository.comment(origin, `${mark}\n\n${text}`);
    }
  }
  await hold.advance({ phase: "done", detail: status === "completed" ? { ...detail, problem: undefined } : detail });
}
