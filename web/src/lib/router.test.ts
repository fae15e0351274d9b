import { expect, it } from "vitest";
import { href, matchPath, placeOf } from "./router.js";

it("carries any name through an address unchanged", () => {
  const name = "a/b?c#d&e=f%20 ü+";
  const { path, query } = placeOf(href(["threads", name], { path: name }));
  expect(matchPath("/threads/:threadId/:tab?", path)).toEqual({ threadId: name });
  expect(query).toEqual({ path: name });
});

it("matches neither a shorter path nor a longer one", () => {
  expect(matchPath("/threads/:threadId", "/threads")).toBeUndefined();
  expect(matchPath("/skills", "/skills/edit")).toBeUndefined();
});
