// Prints all that programs can be written against, of the built package in the folder that is given.
// It is plain JavaScript in a process of its own, so that the package is loaded by Node alone, as a user's program loads it.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { exportedTypes } from "./exported-types.mjs";

const folder = resolve(process.argv[2]);
const load = (path) => import(pathToFileURL(join(folder, path)).href);
const manifest = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
const entries = Object.entries(manifest.exports).filter(([, target]) => target.types);

const surface = exportedTypes(
  folder,
  Object.fromEntries(entries.map(([entry, { types }]) => [join(manifest.name, entry), join(folder, types)])),
);

function add(name, role, shape = {}) {
  surface.parts[name] = { role, shape };
}

function objectOf(members) {
  return {
    type: "object",
    properties: Object.fromEntries(members.map(({ name, schema }) => [name, schema])),
    required: members.filter(({ required }) => required).map(({ name }) => name),
  };
}

async function addValues() {
  for (const [entry, target] of entries)
    for (const name of Object.keys(await load(target.default)))
      add(`value ${join(manifest.name, entry)} ${name}`, "got");
}

async function addRoutes() {
  const home = mkdtempSync(join(tmpdir(), "longrein-surface-"));
  const { createServer } = await load(manifest.exports["."].default);
  const model = await (await load(manifest.exports["./testing"].default)).startScriptedModel();
  const env = { ...model.env, LONGREIN_LOG_LEVEL: "silent" };
  const server = await createServer({ home, cwd: home, env, port: 0, engines: { spare: 0 }, sandbox: { mode: "off" } });
  const answer = await fetch(`${server.url}/openapi.json`, { headers: { authorization: `Bearer ${server.token}` } });
  const { paths, webhooks, components } = await answer.json();
  await server.close();
  await model.close();
  rmSync(home, { recursive: true });

  for (const [name, schema] of Object.entries(components.schemas))
    surface.definitions[`#/components/schemas/${name}`] = schema;
  const addContent = (name, role, { content = {} } = {}) => {
    for (const [type, { schema }] of Object.entries(content)) add(`${name} ${type}`, role, schema);
  };
  for (const [path, methods] of Object.entries(paths)) {
    for (const [method, { parameters = [], requestBody, responses }] of Object.entries(methods)) {
      const route = `${method.toUpperCase()} ${path.replace(/\{\w+\}/g, "{}")}`;
      const named = parameters.map((one, index) => ({
        ...one,
        name: `${one.in}:${one.in === "path" ? index : one.name}`,
      }));
      add(route, "given", objectOf([...named, ...(requestBody ? [{ ...requestBody, name: "body", schema: {} }] : [])]));
      addContent(`${route} takes`, "given", requestBody);
      for (const [status, response] of Object.entries(responses)) {
        if (!response.content) add(`${route} answers ${status}`, "got");
        addContent(`${route} answers ${status}`, "got", response);
      }
    }
  }
  for (const [name, { post }] of Object.entries(webhooks)) addContent(`webhook ${name}`, "got", post.requestBody);
}

async function addSchemas() {
  const { z } = await load("node_modules/zod/index.js");
  const asInput = { io: "input", unrepresentable: "any" };
  const { eventPayloads } = await load("dist/protocol/events.js");
  for (const [type, schema] of Object.entries(eventPayloads)) add(`event ${type}`, "got", z.toJSONSchema(schema));
  const { configSchema } = await load("dist/runtime/settings/schema.js");
  add("longrein.yaml", "given", z.toJSONSchema(configSchema, asInput));
  const { clientFrameSchema } = await load("dist/protocol/gateway.js");
  add("frame to the gateway", "given", z.toJSONSchema(clientFrameSchema, asInput));
}

function addCommand(command, above = []) {
  const names = [...above, command.name()];
  const value = ({ argChoices, variadic }) => {
    const one = argChoices ? { enum: argChoices } : { type: "string" };
    return variadic ? { anyOf: [one, { type: "array", items: one }] } : one;
  };
  const flags = command.options.flatMap((option) => {
    const forms = [option.required || option.optional ? value(option) : [], option.required ? [] : { type: "boolean" }];
    const spellings = [option.long, option.short].filter(Boolean);
    return spellings.map((name) => ({ name, required: option.mandatory, schema: { anyOf: forms.flat() } }));
  });
  const positional = command.registeredArguments.map((argument, index) => ({
    name: String(index),
    required: argument.required,
    schema: value(argument),
  }));
  for (const name of [command.name(), ...command.aliases()])
    add([...above, name].join(" "), "given", objectOf([...flags, ...positional]));
  for (const child of command.commands) addCommand(child, names);
}

async function addCommands() {
  if (manifest.version !== "0.1.0") return addCommand(await (await load("dist/cli/program.js")).makeProgram());
  // That version exports no program, so its command is started, and stopped where it would read its arguments.
  const { Command } = await load("node_modules/commander/esm.mjs");
  Command.prototype.parseAsync = async function () {
    addCommand(this);
  };
  await load(manifest.bin.longrein);
}

await addValues();
await addRoutes();
await addSchemas();
await addCommands();

const PROSE = ["description", "$schema", "title"];
const withoutProse = (key, value) => (PROSE.includes(key) && typeof value === "string" ? undefined : value);
const lines = (record) =>
  Object.entries(record).map(([name, value]) => `${JSON.stringify(name)}:${JSON.stringify(value, withoutProse)}`);
console.log(
  `{"parts":{\n${lines(surface.parts).join(",\n")}\n},"definitions":{\n${lines(surface.definitions).join(",\n")}\n}}`,
);
