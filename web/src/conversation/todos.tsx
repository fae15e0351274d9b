import { Circle, CircleCheck, CircleDot, ListChecks } from "lucide-react";
import type { ReactElement, ReactNode } from "react";
import type { Todo } from "../../../src/client/index.js";
import { isRecord } from "../../../src/protocol/errors.js";
import type { ToolInput } from "../../../src/protocol/events.js";
import { Fold } from "../components/fold.js";
import { Scroller } from "../components/scroller.js";
import { useMedia } from "../lib/hooks.js";

const MARKS = {
  pending: { Icon: Circle, label: "To do" },
  in_progress: { Icon: CircleDot, label: "In progress" },
  completed: { Icon: CircleCheck, label: "Done" },
};

function isTodo(value: unknown): value is Todo {
  return isRecord(value) && typeof value.content === "string" && Object.hasOwn(MARKS, String(value.status));
}

/** The list that a call of TodoWrite gives. */
export function todosIn({ todos }: ToolInput): Todo[] {
  return Array.isArray(todos) ? todos.filter(isTodo) : [];
}

export function progressOf(todos: readonly Todo[]): string {
  return `${todos.filter(({ status }) => status === "completed").length} of ${todos.length} done`;
}

export function Checklist({ todos }: { todos: readonly Todo[] }): ReactElement {
  return (
    <ol className="plain-list checklist" aria-label="To-do list">
      {todos.map(({ content, status }, place) => {
        const { Icon, label } = MARKS[status];
        return (
          // biome-ignore lint/suspicious/noArrayIndexKey: a step has nothing but its place to tell it by
          <li key={place} data-status={status}>
            <Icon role="img" aria-label={label} />
            <span>{content}</span>
          </li>
        );
      })}
    </ol>
  );
}

/** The list of the run at work, which stays in sight while the conversation scrolls. */
export function LiveTodos({
  todos = [],
  waiting,
}: {
  todos: readonly Todo[] | undefined;
  waiting: boolean;
}): ReactNode {
  const roomy = useMedia("(min-width: 801px) and (min-height: 700px)");
  if (todos.length === 0) return null;
  const active = todos.find(({ status }) => status === "in_progress");
  const summary = (
    <>
      <ListChecks /> <span className="figure">{progressOf(todos)}</span>
      {active && <span className="truncate">{active.activeForm ?? active.content}</span>}
    </>
  );
  return (
    <Fold className="aside live-todos" summary={summary} openByDefault={roomy && !waiting}>
      <Scroller>
        <Checklist todos={todos} />
      </Scroller>
    </Fold>
  );
}
