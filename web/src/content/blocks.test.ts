import fc from "fast-check";
import { createElement } from "react";
import { renderToStaticMarkup } from "react-dom/server";
import ReactMarkdown from "react-markdown";
import remarkGfm from "remark-gfm";
import { expect, it } from "vitest";
import { splitBlocks } from "./blocks.js";

function html(text: string) {
  return renderToStaticMarkup(createElement(ReactMarkdown, { remarkPlugins: [remarkGfm] }, text));
}

it("cuts between paragraphs, but not inside code or a list", () => {
  expect(splitBlocks("One\n\n```\na\n\nb\n```\n\n1. x\n\n2. y\n\nTwo")).toEqual([
    "One\n",
    "```\na\n\nb\n```\n\n1. x\n\n2. y\n",
    "Two",
  ]);
});

it("gives blocks that render as the whole does", () => {
  const piece = fc.constantFrom(
    "Some *words*.",
    "# A heading",
    "- one\n- two",
    "1. first\n\n   more\n\n2. second",
    "> quoted",
    "```ts\nconst a = 1;\n\nconst b = 2;\n```",
    "````\n```\n\ninner\n```\n````",
    "~~~\n```\n\nstill code\n~~~",
    "```inline``` code",
    "| a | b |\n|---|---|\n| 1 | 2 |",
    "See [the docs][docs].",
    "[docs]: https://example.org",
  );
  const flat = (markup: string) => markup.replaceAll(">\n<", "><");
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 6 }), (pieces) => {
      const text = pieces.join("\n\n");
      expect(flat(splitBlocks(text).map(html).join(""))).toBe(flat(html(text)));
    }),
    { seed: 7, numRuns: 100 },
  );
});

it("cuts a long list between its items, unless that would change their numbers", () => {
  const list = (mark: (index: number) => string) =>
    Array.from({ length: 200 }, (_, index) => `${mark(index)} An item\n    - with a part`).join("\n");
  for (const text of [list(() => "-"), list((index) => `${index + 1}.`)]) {
    const blocks = splitBlocks(text);
    expect(blocks.length).toBeGreaterThan(2);
    expect(blocks.join("\n")).toBe(text);
    for (const block of blocks) expect(block).toMatch(/^\S+ An item/);
  }
  expect(splitBlocks(list(() => "1."))).toHaveLength(1);
  expect(splitBlocks(`~~~\n${list(() => "-")}\n~~~`)).toHaveLength(1);
});
