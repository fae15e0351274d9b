import { expect, it } from "vitest";
import { compareTexts, readPatch } from "./patch.js";

it("numbers the lines of a diff, and keeps a changed line that looks like a header", () => {
  expect(readPatch("--- a/x.sql\n+++ b/x.sql\n@@ -4,2 +7,2 @@\n same\n--- old\n+++ new\n[… shortened …]\n")).toEqual([
    { kind: "same", text: "same", before: 4, after: 7 },
    { kind: "removed", text: "-- old", before: 5 },
    { kind: "added", text: "++ new", after: 8 },
    { kind: "note", text: "[… shortened …]" },
  ]);
});

it("shows only the lines of an edit that differ as changed", () => {
  expect(compareTexts("a\nb", "a\nc").map(({ kind, text }) => `${kind} ${text}`)).toEqual([
    "same a",
    "removed b",
    "added c",
  ]);
});
