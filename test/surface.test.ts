// What programs are written against. These snapshots may grow; nothing may leave them or change its meaning.
import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { z } from "zod";
import { makeProgram } from "../dist/cli/program.js";
import { eventPayloads } from "../src/protocol/events.js";
import { startTestServer } from "./support/server.js";

const root = new URL("../", import.meta.url);
const read = (path: string) => readFileSync(new URL(path, root), "utf8");
const json = (value: unknown) => `${JSON.stringify(value, null, 1)}\n`;

/** The names that a declaration file exports, types included. */
function declaredNames(file: URL): string[] {
  const text = readFileSync(file, "utf8");
  const listed = [...text.matchAll(/^export (?:type )?\{([^}]*)\}/gm)].flatMap(([, names]) =>
    names.split(",").map((name) => name.trim().split(" ").at(-1)),
  );
  const declared = [
    ...text.matchAll(/^export (?:declare )?(?:async )?(?:function|class|const|interface|type) (\w+)/gm),
  ].map(([, name]) => name);
  const starred = [...text.matchAll(/^export (?:type )?\* from "(.*)\.js"/gm)].flatMap(([, path]) =>
    declaredNames(new URL(`${path}.d.ts`, file)),
  );
  return [...listed, ...declared, ...starred].filter(Boolean);
}

it("keeps its exports", async () => {
  const surface = {};
  for (const [entry, target] of Object.entries(JSON.parse(read("package.json")).exports)) {
    if (typeof target === "string") continue;
    const values = Object.keys(await import(new URL(target.default, root).href)).sort();
    const types = [...new Set(declaredNames(new URL(target.types, root)))]
      .filter((name) => !values.includes(name))
      .sort();
    surface[entry] = { values, types };
  }
  await expect(json(surface)).toMatchFileSnapshot("__snapshots__/exports.json");
});

it("keeps its routes", async () => {
  const server = await startTestServer();
  const { info, servers, ...description } = await (await server.request("GET", "/openapi.json")).json();
  await expect(json(description)).toMatchFileSnapshot("__snapshots__/openapi.json");
});

it("keeps its events", async () => {
  const schemas = Object.entries(eventPayloads).map(([type, schema]) => [type, z.toJSONSchema(schema)]);
  await expect(json(Object.fromEntries(schemas))).toMatchFileSnapshot("__snapshots__/events.json");
});

it("keeps its commands and flags", async () => {
  const lines: string[] = [];
  const visit = (command, above: string[]) => {
    const names = [...above, command.name()];
    const flags = command.options.filter(({ hidden }) => !hidden).map(({ long }) => long);
    lines.push([...names, ...flags].join(" "));
    for (const child of command.createHelp().visibleCommands(command)) if (child.name() !== "help") visit(child, names);
  };
  visit(await makeProgram(), []);
  await expect(`${lines.join("\n")}\n`).toMatchFileSnapshot("__snapshots__/commands.txt");
});
