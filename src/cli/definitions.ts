import { statSync } from "node:fs";
import { resolve } from "node:path";
import { stringify } from "yaml";
import { z } from "zod";
import { newAgentSchema } from "../protocol/agents.js";
import type { DefinitionsApi } from "../protocol/definitions.js";
import { type EnvironmentSummary, newEnvironmentSchema } from "../protocol/environments.js";
import { LongreinError } from "../protocol/errors.js";
import { FREE_TEXT } from "../util/as-typed.js";
import { everyItem } from "../util/pages.js";
import { parseYamlFile, readYamlBytes } from "../util/yaml.js";
import { withRecords } from "./connect.js";
import { usageError } from "./exit.js";
import { note, print, printJson, warn } from "./terminal/output.js";
import { printable, visible } from "./terminal/text.js";

export type Noun = "agent" | "environment";
type Fields = { displayName?: string };
type Listed = Omit<EnvironmentSummary, "definition"> & { definition?: Fields };

interface Options {
  config?: string;
  json?: boolean;
}

/** In these a `#` need not begin a comment. Their limits are left to the runtime. */
const prose = z.string().meta(FREE_TEXT);
const labels = { displayName: prose.optional(), description: prose.optional() };
const SCHEMAS: Record<Noun, z.ZodType<Fields & { name: string }>> = {
  agent: newAgentSchema.extend({ ...labels, systemPrompt: prose.optional() }),
  environment: newEnvironmentSchema.extend({
    ...labels,
    setup: prose.optional(),
    env: z.record(z.string(), prose).optional(),
  }),
};

function using<T>(
  noun: Noun,
  { config }: Options,
  use: (api: DefinitionsApi<Fields, Listed, Listed>) => Promise<T>,
): Promise<T> {
  return withRecords(config, ({ api }) => use(api[`${noun}s`]));
}

function report(item: Listed, { json }: Options): void {
  const { name, version, definition, updatedAt, updatedBy, archivedAt } = item;
  const origin = version ? `version ${version}, ${updatedAt?.slice(0, 10)} by ${updatedBy}` : "from the settings";
  if (json) printJson(item);
  else print(visible([name, definition?.displayName, origin, archivedAt && "archived"].filter(Boolean).join("  ")));
}

export function list(noun: Noun, options: Options & { archived?: boolean }): Promise<void> {
  return using(noun, options, async (api) => {
    for await (const item of everyItem((page) => api.list({ ...page, includeArchived: options.archived })))
      report(item, options);
  });
}

export function versions(noun: Noun, name: string, options: Options): Promise<void> {
  return using(noun, options, async (api) => {
    for await (const item of everyItem((page) => api.versions(name, page))) report(item, options);
  });
}

export async function show(noun: Noun, name: string, version: string | undefined, options: Options): Promise<void> {
  const item = await using(noun, options, (api) => api.get(name, { version }));
  if (options.json) return printJson(item);
  if (!item.definition) note(`${name} comes from the settings, and can only be changed there.`);
  print(printable(stringify(item.definition ? { name, ...item.definition } : item).trimEnd()));
}

export async function apply(noun: Noun, path: string, options: Options): Promise<void> {
  const file = resolve(path);
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) throw usageError(`There is no file at ${file}.`);
  const { value, warnings } = parseYamlFile(readYamlBytes(file), SCHEMAS[noun], file, "invalid_request");
  for (const warning of warnings) warn(warning);
  const stored = await using(noun, options, (api) =>
    api.update(value.name, value).catch((error: unknown) => {
      if (error instanceof LongreinError && error.kind === "not_found") return api.create(value);
      throw error;
    }),
  );
  report(stored, options);
}

export async function archive(noun: Noun, name: string, options: Options): Promise<void> {
  report(await using(noun, options, (api) => api.archive(name)), options);
}

export async function remove(noun: Noun, name: string, options: Options): Promise<void> {
  await using(noun, options, (api) => api.delete(name));
  if (options.json) printJson({ name, deleted: true });
  else print(`Deleted ${name}.`);
}
