import type { EngineSpec } from "../../engine/options.js";
import { INSTRUCTIONS_TOPIC } from "../../engine/topics.js";
import { fromJson } from "../../store/schema.js";
import type { Agent, Settings } from "../settings/types.js";
import { type Joined, mergeTopics } from "./contributions.js";
import type { Place } from "./place.js";
import type { PlannedThread } from "./types.js";

/** But for its end, it is the same for all of an agent's threads in one workspace, so that they share the model's cache. */
export function systemPromptOf(
  { tools }: Settings,
  agent: Agent,
  { preamble }: PlannedThread,
  place: Place,
  instructions: string | undefined,
  added: Pick<Joined, "prompt" | "topics">,
): EngineSpec["systemPrompt"] {
  const codes = agent.tools.some((name) => tools.get(name)?.coding);
  return {
    text: [agent.systemPrompt, added.prompt].filter(Boolean).join("\n\n"),
    topics: mergeTopics({ "Where you work": place.prompt, [INSTRUCTIONS_TOPIC]: instructions }, added.topics),
    ownEnd: preamble ? fromJson<string>(preamble) : undefined,
    alone: !codes && agent.systemPrompt !== undefined,
  };
}
