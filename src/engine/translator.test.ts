import { expect, it } from "vitest";
import { Translator } from "./translator.js";

const stream = (event) => ({ type: "stream_event", parent_tool_use_id: null, event });
const start = (id: string) => stream({ type: "message_start", message: { id, usage: { input_tokens: 1 } } });
const text = (text: string) => stream({ type: "content_block_delta", delta: { type: "text_delta", text } });
const end = stream({ type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: 1 } });
const retry = { type: "system", subtype: "api_retry", error: "overloaded", attempt: 1, max_retries: 2 };
const toolResult = {
  type: "user",
  parent_tool_use_id: null,
  message: { content: [{ type: "tool_result", tool_use_id: "t" }] },
};

function translate(messages) {
  const seen: string[] = [];
  const translator = new Translator({
    emit: ({ payload }) => seen.push(payload.textDelta),
    turnBegan: () => seen.push("turn"),
    callAsked: () => seen.push("call"),
    callAnswered: () => seen.push("result"),
    retrying: (_message, discarded) => seen.push(`discard ${discarded.length}`),
  });
  for (const message of messages) translator.translate(message);
  return seen;
}

it("counts a response that failed part-way and its retry as one turn", () => {
  expect(translate([start("a"), text("x"), retry, retry, start("b"), text("y"), end, start("c")])).toEqual([
    "turn",
    "x",
    "discard 1",
    "discard 0",
    "y",
    "turn",
  ]);
});

it("keeps a response that broke off after a call, which the engine ran", () => {
  expect(translate([start("a"), text("x"), toolResult, start("b")])).toEqual(["turn", "x", "result", "turn"]);
});

it("passes over messages of kinds that it does not know", () => {
  expect(
    translate([{ type: "novelty" }, { type: "system", subtype: "novelty" }, stream({ type: "novelty" }), start("a")]),
  ).toEqual(["turn"]);
});
