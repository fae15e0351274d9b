import type { Topics } from "../../engine/topics.js";
import type { Contribution, Opening } from "./hooks.js";

/** What all parts add to a plan, each kind in the order of the parts. */
export interface Joined extends Required<Omit<Contribution, "topics" | "runTopics" | "opening" | "overspent">> {
  topics: Topics;
  runTopics: Topics;
  opening: Opening;
  budgets: NonNullable<Contribution["overspent"]>[];
}

/** Those with no text are left out, and of two with one heading the later counts. */
export function mergeTopics(...all: readonly (Partial<Topics> | undefined)[]): Topics {
  const entries = all.flatMap((topics) => Object.entries(topics ?? {}));
  return Object.fromEntries(entries.flatMap(([heading, text]) => (text ? [[heading, text]] : [])));
}

export function joinAll(parts: readonly Contribution[]): Joined {
  const all = <T>(of: (part: Contribution) => T | readonly T[] | undefined): T[] =>
    parts.flatMap((part) => of(part) ?? []);
  return {
    prompt: all(({ prompt }) => prompt || undefined).join("\n\n"),
    topics: mergeTopics(...parts.map(({ topics }) => topics)),
    runTopics: mergeTopics(...parts.map(({ runTopics }) => runTopics)),
    tools: all(({ tools }) => tools),
    servers: Object.fromEntries(parts.flatMap(({ servers = {} }) => Object.entries(servers))),
    readableFolders: all(({ readableFolders }) => readableFolders),
    opening: {
      skills: all(({ opening }) => opening?.skills),
      events: all(({ opening }) => opening?.events),
      notes: all(({ opening }) => opening?.notes),
    },
    firstCalls: all(({ firstCalls }) => firstCalls),
    preparations: all(({ preparations }) => preparations),
    logsResponses: parts.some(({ logsResponses }) => logsResponses),
    budgets: all(({ overspent }) => overspent),
    refusalOf: (call) => parts.map((part) => part.refusalOf?.(call)).find(Boolean),
    callsAfter: (call) => all((part) => part.callsAfter?.(call)),
    notesAfterSummary: (history) => all((part) => part.notesAfterSummary?.(history)),
    eventsAfter: (call) => all((part) => part.eventsAfter?.(call)),
  };
}

export function noticesOf(messages: readonly string[]): Contribution {
  return { opening: { events: messages.map((message) => ({ type: "run.notice", payload: { message } })) } };
}
