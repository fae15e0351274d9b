import fc from "fast-check";
import { expect, it } from "vitest";
import { MAX_JSON_DEPTH, MAX_JSON_VALUES, parseJson } from "./json.js";

const nested = (levels) => "[".repeat(levels) + "]".repeat(levels);
const zeros = (count) => JSON.stringify(Array(count).fill(0));

it("takes JSON at each limit, and refuses it one past", () => {
  expect(parseJson(nested(MAX_JSON_DEPTH), "body")).toHaveLength(1);
  expect(() => parseJson(nested(MAX_JSON_DEPTH + 1), "frame")).toThrow("The frame is nested more than 200");
  expect(parseJson(zeros(MAX_JSON_VALUES), "body")).toHaveLength(MAX_JSON_VALUES);
  expect(() => parseJson(zeros(MAX_JSON_VALUES + 1), "body")).toThrow("more than 100000 values");
});

it("tells the punctuation in a string from that around it, whatever is escaped", () => {
  const awkward = fc.string({ unit: fc.constantFrom('"', "\\", "[", "]", ",", "a") });
  const property = fc.property(awkward, (text) => {
    const strings = [text, "[".repeat(MAX_JSON_DEPTH + 1)];
    expect(parseJson(JSON.stringify(strings), "body")).toEqual(strings);
    expect(() => parseJson(`[${JSON.stringify(text)},${nested(MAX_JSON_DEPTH)}]`, "body")).toThrow("nested");
  });
  fc.assert(property, { seed: 1 });
});

it("leaves out a null field, but keeps a null inside one", () => {
  expect(parseJson('{"title":null,"input":{"a":null}}', "body")).toStrictEqual({ input: { a: null } });
});
