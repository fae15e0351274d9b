// What the manual tells a reader to type must be what Longrein takes.
import { join } from "node:path";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { makeProgram } from "../../dist/cli/program.js";
import { loadSettings } from "../../src/runtime/settings/index.js";
import { scratchFolder } from "../support/scratch.js";
import { blocksOf, proseOf, REFERENCE, read } from "./pages.js";

const codeIn = (page: string) => [...proseOf(page).matchAll(/`([^`\n]+)`/g)].map(([, code]) => code);

/** The real parser, with nothing behind it. */
async function faultIn(line: string) {
  const disarm = (command) => {
    command.configureOutput({ writeErr() {} });
    if (command.commands.length === 0) command.action(() => {});
    command.commands.forEach(disarm);
  };
  const program = await makeProgram();
  disarm(program);
  const typed = line.match(/(?:"[^"]*"|[^\s"])+/g);
  const end = typed.findIndex((word) => /^(\d?>|[&|])/.test(word));
  const words = typed.slice(0, end === -1 ? undefined : end).map((word) => word.replaceAll('"', ""));
  return program.parseAsync(words, { from: "user" }).then(
    () => [],
    ({ message }) => [`${line}: ${message}`],
  );
}

it("gives only command lines that parse", async () => {
  const lines = REFERENCE.flatMap((page) => [...blocksOf(page, "sh"), ...blocksOf(page, "console")]).flatMap((block) =>
    [...block.matchAll(/(?:^|[ (])longrein ([a-z][^#)\n]*)/gm)].map(([, line]) => line),
  );
  const ours = lines.filter((line) => !line.startsWith("http"));
  expect(ours.length).toBeGreaterThan(50);
  expect((await Promise.all(ours.map(faultIn))).flat()).toEqual([]);
  expect(await faultIn("branch apply THREAD --forse")).toHaveLength(1);
});

it("names only routes that the server has", () => {
  const { paths } = JSON.parse(read("test/__snapshots__/openapi.json"));
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => new RegExp(`^${method.toUpperCase()} ${path.replace(/\{\w+\}/g, "[^/]+")}$`)),
  );
  const named = REFERENCE.flatMap(codeIn).flatMap(
    (code) => /^(GET|POST|PUT|PATCH|DELETE) \/[^?\s]*/.exec(code)?.[0] ?? [],
  );
  const notInOpenApi = /^GET \/(gateway$|v1\/)/;
  expect(named.length).toBeGreaterThan(100);
  expect(named.filter((name) => ![...routes, notInOpenApi].some((route) => route.test(name)))).toEqual([]);
});

it("gives only settings that load, and JSON that parses", () => {
  const isSettings = (block: string) => !["extends", "steps", "services", "name"].some((key) => key in parse(block));
  const blocks = REFERENCE.flatMap((page) => blocksOf(page, "yaml")).filter(isSettings);
  expect(blocks.length).toBeGreaterThan(15);
  for (const block of blocks) {
    const folder = scratchFolder({ "longrein.yaml": block, "plugins/house-rules/a": "", "root/shop/a": "" });
    const variables = [...block.matchAll(/(?:Env: |\$\{)(\w+)/g)].map(([, name]) => [name, "a-secret-of-some-length"]);
    const env = { HOME: folder, ...Object.fromEntries(variables) };
    const load = () => loadSettings({ home: folder, cwd: folder, workspacesRoot: join(folder, "root"), env });
    expect(load, block).not.toThrow();
  }
  for (const block of REFERENCE.flatMap((page) => blocksOf(page, "json")))
    expect(() => JSON.parse(block), block).not.toThrow();
});
