import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { testData } from "../../test/support/programs.js";
import { JsonLineDecoder } from "./framing.js";
import { MessageParseError, parseMessage } from "./index.js";

it.each([
  [null, /expected object/],
  [[], /expected object/],
  [{}, /at type/],
  [{ type: "user" }, /at message/],
  [{ type: "user", message: { content: [{ type: "tool_result" }] } }, /message\.content/],
  [{ type: "assistant", message: { content: [{ type: "text" }] } }, /content\[0\]\.text/],
  [{ type: "assistant", message: { content: [{ type: "tool_use", id: "1", name: "Bash" }] } }, /\.input/],
  [{ type: "system" }, /at subtype/],
  [{ type: "result", subtype: "success", session_id: "s" }, /at is_error/],
  [{ type: "stream_event" }, /at event/],
])("refuses %j and says where", (data, where) => {
  expect(() => parseMessage(data)).toThrow(MessageParseError);
  expect(() => parseMessage(data)).toThrow(where);
});

it.each([
  { type: "from_the_future", anything: 1 },
  { type: "constructor" },
  { type: "system", subtype: "from_the_future" },
  { type: "assistant", message: { content: [{ type: "hologram" }] }, extra: true },
])("passes %j through", (data) => {
  expect(parseMessage(data)).toBe(data);
});

it.skipIf(!testData)("parses every line of the public captures", () => {
  const folder = join(testData, "stream-json", "transcripts");
  const messages = readdirSync(folder).flatMap((file) => {
    const decoder = new JsonLineDecoder();
    return [...decoder.push(readFileSync(join(folder, file))), ...decoder.flush()];
  });
  expect(messages.length).toBeGreaterThan(0);
  for (const message of messages) expect(parseMessage(message)).toBe(message);
});
