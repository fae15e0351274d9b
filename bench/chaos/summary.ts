import type { EventType } from "../../src/protocol/events.js";
import type { ChaosReport } from "./chaos.js";
import { eventsOf } from "./checks/events.js";
import { actOf } from "./jobs.js";
import { tellsOfLostServer } from "./model.js";
import { ALL_STATES, type Victim } from "./states.js";

export function killsByState({ kills }: ChaosReport): Record<string, Record<Victim | "all", number>> {
  const rows = [...ALL_STATES, "all"].map((state) => {
    const dealt = kills.filter((kill) => state === "all" || kill.state === state);
    const of = (victim: Victim): number => dealt.filter((kill) => kill.victim === victim).length;
    return [state, { engine: of("engine"), server: of("server"), worker: of("worker"), all: dealt.length }];
  });
  return Object.fromEntries(rows);
}

/** What the checks had to work on. */
export function totals({ evidence }: ChaosReport): Record<string, number> {
  const runs = evidence.filter((each) => each.kind === "run");
  const changes = evidence.filter((each) => each.kind === "change");
  const events = runs.flatMap(({ log }) => log);
  const count = (type: EventType): number => eventsOf(events, type).length;
  const results = eventsOf(events, "ui.tool.result").map(({ payload }) => payload);
  const cut = changes.filter(({ isAnswered }) => !isAnswered);
  return {
    "runs completed": count("run.completed"),
    "runs that gave up": count("run.failed"),
    "runs with a spare waiting": runs.filter(({ hadSpare }) => hadSpare).length,
    resumes: count("run.resumed"),
    events: events.length,
    "tool calls": count("ui.tool.call"),
    "with an unknown outcome": results.filter(({ outcomeUnknown }) => outcomeUnknown).length,
    approvals: count("approval.requested"),
    "servers started": results.filter(({ toolId, isError }) => actOf(toolId) === "serve" && !isError).length,
    "notices of a lost one": eventsOf(events, "run.notice").filter(({ payload }) => tellsOfLostServer(payload.message))
      .length,
    pushes: runs.flatMap(({ pushes }) => pushes).length,
    "client tool calls": count("tool.requested"),
    subagents: results.filter(({ toolName }) => toolName === "Agent").length,
    firings: evidence.filter(({ kind }) => kind === "firing").length,
    "rewinds, applies and undos": changes.length,
    "cut short": cut.length,
    "cut short, and half made": cut.filter(({ wasHalfMade }) => wasHalfMade).length,
    "cut short, and made": cut.filter(({ isRecorded }) => isRecorded).length,
  };
}
