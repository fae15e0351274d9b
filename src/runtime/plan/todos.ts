import { z } from "zod";
import type { Said } from "../../engine/transcript.js";
import { todoSchema } from "../../protocol/control-schemas.js";
import { TODO_TOOL, type Todo } from "../../protocol/controls.js";
import type { EventDraft } from "../../protocol/events.js";
import type { Contribution, SucceededCall } from "./hooks.js";

const inputSchema = z.object({ todos: z.array(todoSchema) });

function todosIn({ toolName, input }: SucceededCall): Todo[] | undefined {
  return toolName === TODO_TOOL ? inputSchema.safeParse(input).data?.todos : undefined;
}

function todoEvents(call: SucceededCall): EventDraft[] {
  const todos = todosIn(call);
  return todos ? [{ type: "ui.todos", payload: { todos }, parentToolId: call.parentToolId }] : [];
}

function todosAfterSummary(history: readonly Said[]): string[] {
  const todos = history.map((said) => ("note" in said ? undefined : todosIn(said))).findLast(Boolean) ?? [];
  if (todos.every(({ status }) => status === "completed")) return [];
  return [["Your to-do list:", ...todos.map(({ status, content }) => `- [${status}] ${content}`)].join("\n")];
}

export const TODOS: Contribution = { eventsAfter: todoEvents, notesAfterSummary: todosAfterSummary };
