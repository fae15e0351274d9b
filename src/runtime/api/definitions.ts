import type { z } from "zod";
import {
  type DefinitionsApi,
  definitionQuerySchema,
  definitionReadSchema,
  MAX_DEFINITION_LENGTH,
} from "../../protocol/definitions.js";
import { LongreinError } from "../../protocol/errors.js";
import { pageQuerySchema } from "../../protocol/paging.js";
import { parseRequest } from "../../protocol/parse.js";
import { type Definition, type DefinitionKind, Definitions, type FieldsOf } from "../../store/definitions.js";
import type { Db } from "../../store/schema.js";
import { type Actor, hasScope, requireScope, requireWholeTenant } from "../actor.js";
import type { Context } from "../context.js";
import { invalidField } from "../definitions/refusals.js";

/** For each tenant, of each kind, not counting the archived. */
const MAX_DEFINITIONS = 10_000;
const MAX_VERSIONS = 10_000;

/** How agents and environments differ. */
export interface Kind<Name extends DefinitionKind, Listed, Stored extends Listed> {
  name: Name;
  schemas: {
    fields: z.ZodType<FieldsOf[Name]>;
    create: z.ZodType<{ name: string }>;
    update: z.ZodType<{ name?: string; expectedVersion?: number }>;
  };
  /** Those of the settings that the actor may know of. */
  ofSettings: (Listed & { name: string })[];
  /** The only names that the actor may use, if it is limited. */
  names: readonly string[] | undefined;
  /** Throws unless a thread could be made with it. */
  check(name: string, fields: FieldsOf[Name]): Promise<unknown>;
  /** For a caller who could not have set its secrets. */
  hide(fields: FieldsOf[Name]): FieldsOf[Name];
  show(stored: Definition<FieldsOf[Name]>): Stored;
}

export function checkLength(what: string, fields: object): void {
  const { length } = JSON.stringify(fields);
  if (length <= MAX_DEFINITION_LENGTH) return;
  const message = `The ${what} has ${length} characters as JSON, and may have ${MAX_DEFINITION_LENGTH}. Shorten it.`;
  throw new LongreinError("too_large", "definition_too_large", message);
}

export function definitionsApi<Name extends DefinitionKind, Listed, Stored extends Listed>(
  { store }: Context,
  actor: Actor,
  kind: Kind<Name, Listed, Stored>,
): DefinitionsApi<FieldsOf[Name], Listed, Stored> {
  const within = (db: Db): Definitions<Name> => new Definitions(db, kind.name, actor.tenant);
  const stored = within(store.db);
  const seesAll = hasScope(actor, "admin") && !actor.agents && !actor.workspaces;
  const show = (found: Definition<FieldsOf[Name]>): Stored =>
    kind.show(seesAll ? found : { ...found, definition: kind.hide(found.definition) });
  const conflict = (code: string, message: string, details = {}): LongreinError =>
    new LongreinError("conflict", code, message, { details });
  const missing = (name: string, version?: number): LongreinError => {
    const which = `${kind.name} "${String(name).slice(0, 100)}"${version ? ` with version ${version}` : ""}`;
    return new LongreinError("not_found", `${kind.name}_not_found`, `There is no ${which}.`);
  };
  const lookUp = async (name: string, version?: number): Promise<Definition<FieldsOf[Name]> | undefined> =>
    (kind.names?.includes(name) ?? true) ? stored.find(String(name), version) : undefined;
  const find = async (name: string, version?: number): Promise<Definition<FieldsOf[Name]>> => {
    const found = await lookUp(name, version);
    if (found) return found;
    if (!kind.ofSettings.some((each) => each.name === name)) throw missing(name, version);
    const message = `The ${kind.name} "${name}" comes from the server's settings, and can only be changed there.`;
    throw new LongreinError("forbidden", `${kind.name}_in_settings`, message);
  };
  const requireAdmin = (): void => {
    requireScope(actor, "admin");
    requireWholeTenant(actor);
  };
  const checked = async (name: string, given: unknown): Promise<FieldsOf[Name]> => {
    const fields = parseRequest(kind.schemas.fields, given);
    checkLength(kind.name, fields);
    await kind.check(name, fields);
    return fields;
  };
  const checkChangeable = ({ name, version, archivedAt }: Definition<unknown>, expected: number | undefined): void => {
    const it = `The ${kind.name} "${name}"`;
    if (archivedAt !== null)
      throw conflict(`${kind.name}_archived`, `${it} is archived, and can no longer be changed.`);
    if (expected !== undefined && expected !== version)
      throw conflict("version_conflict", `${it} is at version ${version}, not ${expected}. Read it again.`, {
        version,
      });
    if (version >= MAX_VERSIONS) throw conflict("too_many_versions", `${it} has ${version} versions. Make a new one.`);
  };

  return {
    async list(input = {}) {
      requireScope(actor, "read");
      const { only, ...query } = parseRequest(definitionQuerySchema, input);
      const { items, nextCursor } = await stored.list({ ...query, names: kind.names });
      const leading = only || query.cursor ? [] : kind.ofSettings;
      // The settings may have gained a name since it was stored, and the stored one is the one in use.
      const names = leading.map(({ name }) => name);
      const hidden = (await stored.list({ limit: names.length + 1, names, includeArchived: true })).items;
      const shown = leading.filter(({ name }) => !hidden.some((each) => each.name === name));
      return { items: [...shown, ...items.map(show)], nextCursor };
    },
    async get(name, query = {}) {
      requireScope(actor, "read");
      const { version } = parseRequest(definitionReadSchema, query);
      const found = await lookUp(name, version);
      const listed = found ? show(found) : kind.ofSettings.find((each) => each.name === name && !version);
      if (listed) return listed;
      throw missing(name, version);
    },
    async create(input) {
      requireAdmin();
      const { name, ...given } = parseRequest(kind.schemas.create, input);
      const taken = conflict(
        `${kind.name}_exists`,
        `There is already an ${kind.name} named ${name}. Choose another name.`,
      );
      if (kind.ofSettings.some((each) => each.name.toLowerCase() === name.toLowerCase())) throw taken;
      const fields = await checked(name, given);
      if ((await stored.count()) >= MAX_DEFINITIONS)
        throw conflict(`too_many_${kind.name}s`, `There are ${MAX_DEFINITIONS} ${kind.name}s. Archive or delete some.`);
      if (!(await store.transaction((trx) => within(trx).insert(name, fields, actor.name)))) throw taken;
      return show(await find(name, 1));
    },
    async update(name, input) {
      requireAdmin();
      const { name: again = name, expectedVersion, ...given } = parseRequest(kind.schemas.update, input);
      const latest = await find(name);
      if (again !== name) throw invalidField(["name"], "a name cannot be changed. Make a new one, or set displayName.");
      checkChangeable(latest, expectedVersion);
      const fields = await checked(name, given);
      if (JSON.stringify(fields) === JSON.stringify(latest.definition)) return show(latest);
      const version = await store.transaction((trx) =>
        within(trx).addVersion(name, fields, actor.name, expectedVersion),
      );
      if (version !== undefined) return show(await find(name, version));
      checkChangeable(await find(name), expectedVersion);
      throw missing(name);
    },
    async versions(name, query = {}) {
      requireScope(actor, "read");
      const page = parseRequest(pageQuerySchema, query);
      if (!(await lookUp(name)) && !kind.ofSettings.some((each) => each.name === name)) throw missing(name);
      const { items, nextCursor } = await stored.versions(name, page);
      return { items: items.map(show), nextCursor };
    },
    async archive(name) {
      requireAdmin();
      await stored.archive((await find(name)).name);
      return show(await find(name));
    },
    async delete(name) {
      requireAdmin();
      await stored.delete((await find(name)).name);
    },
  };
}
