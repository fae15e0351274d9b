import fc from "fast-check";
import { expect, it } from "vitest";
import { JsonDecodeError } from "./errors.js";
import { JsonLineDecoder } from "./framing.js";

const cuts = fc.array(fc.nat(), { maxLength: 60 });

function decode(text: string, at: number[], limit?: number) {
  const bytes = Buffer.from(text);
  const edges = [0, ...at.map((cut) => cut % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  const decoder = new JsonLineDecoder(limit);
  const values = edges.slice(1).flatMap((end, index) => [...decoder.push(bytes.subarray(edges[index], end))]);
  return [...values, ...decoder.flush()];
}

it("gives the same messages wherever the chunks are cut, whatever ends the lines", () => {
  const texts = fc.array(fc.string({ unit: "binary" }), { maxLength: 8 });
  const endings = fc.constantFrom("\n", "\r\n", "\n\n  \n");
  const property = fc.property(texts, endings, fc.boolean(), cuts, (contents, ending, isTerminated, at) => {
    const messages = contents.map((text) => ({ text: `${text}\u2028\n😀` }));
    const stream = messages.map((message) => JSON.stringify(message)).join(ending) + (isTerminated ? ending : "");
    expect(decode(`\uFEFF${stream}`, at)).toEqual(messages);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

it("limits the bytes of each line, not of a chunk or of the stream", () => {
  const line = `${JSON.stringify("é".repeat(9))}\n`;
  const property = fc.property(cuts, (at) => {
    expect(decode(line.repeat(5), at, 20)).toHaveLength(5);
    expect(() => decode(line, at, 19)).toThrow(JsonDecodeError);
  });
  fc.assert(property, { seed: 1 });
});
