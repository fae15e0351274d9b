import { expect, it } from "vitest";
import { z } from "zod";
import { MAX_YAML_BYTES, parseYamlFile } from "./yaml.js";

const parse = (text: string) => parseYamlFile(Buffer.from(text), z.unknown(), "a.yaml", "bad").value;

it.each([
  ["a repeated key", "a:\n  b: 1\n  b: 2\n", /a\.yaml:3: the key "b" is given twice/],
  ["a Markdown fence", "```yaml\na: 1\n```\n", /Markdown fence/],
  ["a no-break space", "a:\u00a01\nb: 2\n", /no-break spaces/],
  ["deep nesting", `${"- ".repeat(30_000)}x\ny`, /^a\.yaml:\d+: /],
  ["its size", "#".repeat(MAX_YAML_BYTES + 1), /over the limit/],
])("names %s as the fault", (_name, text, message) => {
  expect(() => parse(text)).toThrow(message);
});

it("takes the same key in different maps", () => {
  expect(parse("a: { b: 1 }\nb: { b: 2 }\n")).toEqual({ a: { b: 1 }, b: { b: 2 } });
});
