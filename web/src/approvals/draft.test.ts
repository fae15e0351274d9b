import { expect, it } from "vitest";
import { fromDraft, toDraft } from "./draft.js";

const edit = (input, name: string, text: string) =>
  fromDraft(
    toDraft(input).map((field) => (field.name === name ? { name, text } : field)),
    input,
  );

it("gives back an input that nobody changed", () => {
  const input = { command: "ls", description: "List", timeout: 5, mixed: "a\r\nb\n", list: [{ a: null }], digits: "1" };
  expect(fromDraft(toDraft(input), input)).toEqual(input);
});

it("takes text as it is typed, with the line endings that it had", () => {
  expect(edit({ content: "a\n" }, "content", '"b"\n')).toEqual({ content: '"b"\n' });
  expect(edit({ content: "a\r\n" }, "content", "a\nb\n")).toEqual({ content: "a\r\nb\r\n" });
});

it("takes other values as JSON, and gives nothing for broken JSON or an empty command", () => {
  expect(edit({ angle: 5 }, "angle", "10")).toEqual({ angle: 10 });
  expect(edit({ angle: 5 }, "angle", "ten")).toBeUndefined();
  expect(edit({ command: "ls" }, "command", " ")).toBeUndefined();
});
