// A program that was written against a release works with today's code. These records are no snapshots, and `-u` leaves
// them alone: if a test here fails, put back what it names.
import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, it } from "vitest";
import { scratchFolder } from "../support/scratch.js";
import { FIXTURES, printedSurface, ROOT, releases, unpack } from "./releases.js";
import { breaksBetween, type Role, type Shape } from "./shapes.js";

const surfaceOf = (version: string) =>
  JSON.parse(gunzipSync(readFileSync(join(FIXTURES, version, "surface.json.gz"))).toString());

it("has every export, route, event, setting and flag of every release", async () => {
  const today = JSON.parse(await printedSurface(ROOT));
  expect(releases()).toContain("0.1.0");
  for (const version of releases()) expect(breaksBetween(surfaceOf(version), today), version).toEqual([]);
});

it("compiles the examples of every release against today's declarations", () => {
  const { compilerOptions } = JSON.parse(readFileSync(join(ROOT, "test/install/project/tsconfig.json"), "utf8"));
  const project = scratchFolder({
    "package.json": JSON.stringify({ type: "module" }),
    "tsconfig.json": JSON.stringify({ compilerOptions }),
  });
  mkdirSync(join(project, "node_modules"));
  symlinkSync(ROOT, join(project, "node_modules/longrein"));
  for (const name of ["@ag-ui", "@anthropic-ai", "@types", "ai", "ws", "zod"])
    symlinkSync(join(ROOT, "node_modules", name), join(project, "node_modules", name));
  for (const version of releases()) {
    mkdirSync(join(project, version));
    unpack(version, "examples", join(project, version));
  }
  const compiled = spawnSync(join(ROOT, "node_modules/.bin/tsc"), { cwd: project, encoding: "utf8" });
  expect(compiled).toMatchObject({ stdout: "", status: 0 });
});

const text = { type: "string" };
const object = (properties: Record<string, Shape>, required: string[] = []) => ({
  type: "object",
  properties,
  required,
});
const call = (parameters: Shape, returns: Shape = text) => ({ type: "function", calls: [{ parameters, returns }] });
const event = (type: string, members = {}) => object({ type: { const: type }, ...members });

it.for<[Role, Shape, Shape, string[]]>([
  ["got", object({ a: text }), object({ a: text, b: text }, ["a", "b"]), []],
  ["got", object({ a: text }), object({ b: text }), [".a: has gone"]],
  ["got", object({ a: text }, ["a"]), object({ a: text }), [".a: may now be missing"]],
  ["got", text, { type: ["string", "null"] }, [": may now be null"]],
  ["got", { enum: ["a", "b"] }, { enum: ["a", "c"] }, [': is no longer "b"']],
  ["got", { type: "array", items: text }, { type: "array", items: { enum: [] } }, ["[]: is no longer string"]],
  [
    "got",
    { anyOf: [event("a", { id: text }), event("b")] },
    { anyOf: [event("a"), event("c", { id: text })] },
    ['(type="a").id: has gone', ': is no longer (type="b")'],
  ],
  ["got", call(object({ 0: text })), call(object({ 0: text, 1: text }, ["1"])), ["(arguments).1: is now required"]],
  ["got", call(object({})), call(object({}), { anyOf: [text, { type: "undefined" }] }), ["(): may now be undefined"]],
  ["given", object({ a: text }, ["a"]), object({ a: { type: ["string", "number"] }, b: text }), []],
  ["given", { ...text, maxLength: 9 }, { ...text, maxLength: 8 }, [": its maxLength is now 8"]],
  ["given", text, { enum: ["a"] }, [": is no longer string"]],
])("tells a break from an addition (%#)", ([role, before, now, faults]) => {
  const surface = (shape: Shape) => ({ parts: { "": { role, shape } }, definitions: {} });
  expect(breaksBetween(surface(before), surface(now))).toEqual(faults);
});

it("finds a break deep in a real record, and a part that has gone", () => {
  const changed = JSON.parse(JSON.stringify(surfaceOf("0.1.0")).replaceAll('"drainSeconds"', '"drainMs"'));
  delete changed.parts["longrein db copy"];
  expect(breaksBetween(surfaceOf("0.1.0"), changed)).toEqual(
    expect.arrayContaining([
      "export longrein createRuntime().close(arguments).0.drainSeconds: has gone",
      "longrein db copy: has gone",
    ]),
  );
});
