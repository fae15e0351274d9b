import type { z } from "zod";
import { agentSummarySchema, agentUpdateSchema, newAgentSchema, storedAgentSchema } from "../../protocol/agents.js";
import { type DefinitionsApi, definitionQuerySchema, definitionReadSchema } from "../../protocol/definitions.js";
import {
  environmentSummarySchema,
  environmentUpdateSchema,
  newEnvironmentSchema,
  storedEnvironmentSchema,
} from "../../protocol/environments.js";
import { pageOf, pageQuerySchema } from "../../protocol/paging.js";
import type { ActorApi } from "../../runtime/core.js";
import type { Door } from "../door.js";
import { type RouteCall, route } from "../route.js";

interface Resource<Fields, Listed, Stored> {
  title: "Agent" | "Environment";
  of(api: ActorApi): DefinitionsApi<Fields, Listed, Stored>;
  create: z.ZodType<NoInfer<Fields> & { name: string }>;
  update: z.ZodType<NoInfer<Fields> & { name?: string; expectedVersion?: number }>;
  listed: z.ZodType<NoInfer<Listed>>;
  stored: z.ZodType<NoInfer<Stored>>;
}

function addResource<Fields, Listed, Stored extends { name: string; version: number }>(
  door: Door,
  { title, of, create, update, listed, stored }: Resource<Fields, Listed, Stored>,
): void {
  const noun = title.toLowerCase();
  const [all, one] = [`/${noun}s`, `/${noun}s/{name}`];
  const logged = ({ actor }: RouteCall<unknown, unknown>, what: string, changed: Stored): Stored => {
    door.log?.info({ [noun]: changed.name, version: changed.version, by: actor.name }, `${noun} ${what}`);
    return changed;
  };
  route(
    door,
    {
      id: `list${title}s`,
      method: "get",
      path: all,
      summary: `List ${noun}s`,
      query: definitionQuerySchema,
      answer: pageOf(listed),
    },
    ({ api, query }) => of(api).list(query()),
  );
  route(
    door,
    {
      id: `create${title}`,
      method: "post",
      path: all,
      summary: `Make an ${noun}`,
      body: create,
      status: 201,
      answer: stored,
    },
    async (call) => logged(call, "created", await of(call.api).create(await call.body())),
  );
  route(
    door,
    {
      id: `get${title}`,
      method: "get",
      path: one,
      summary: `Read an ${noun}`,
      query: definitionReadSchema,
      answer: listed,
    },
    ({ api, param, query }) => of(api).get(param("name"), query()),
  );
  route(
    door,
    {
      id: `update${title}`,
      method: "put",
      path: one,
      summary: `Replace an ${noun} with a new version`,
      body: update,
      answer: stored,
    },
    async (call) => logged(call, "updated", await of(call.api).update(call.param("name"), await call.body())),
  );
  route(
    door,
    {
      id: `list${title}Versions`,
      method: "get",
      path: `${one}/versions`,
      summary: `List an ${noun}'s versions`,
      query: pageQuerySchema,
      answer: pageOf(stored),
    },
    ({ api, param, query }) => of(api).versions(param("name"), query()),
  );
  route(
    door,
    {
      id: `archive${title}`,
      method: "post",
      path: `${one}/archive`,
      summary: `Keep an ${noun} from new threads`,
      answer: stored,
    },
    async (call) => logged(call, "archived", await of(call.api).archive(call.param("name"))),
  );
  route(
    door,
    { id: `delete${title}`, method: "delete", path: one, summary: `Delete an ${noun} and its versions` },
    async ({ actor, api, param }) => {
      await of(api).delete(param("name"));
      door.log?.info({ [noun]: param("name"), by: actor.name }, `${noun} deleted`);
    },
  );
}

export function definitionRoutes(door: Door): void {
  addResource(door, {
    title: "Agent",
    of: ({ agents }) => agents,
    create: newAgentSchema,
    update: agentUpdateSchema,
    listed: agentSummarySchema,
    stored: storedAgentSchema.meta({ id: "StoredAgent" }),
  });
  addResource(door, {
    title: "Environment",
    of: ({ environments }) => environments,
    create: newEnvironmentSchema,
    update: environmentUpdateSchema,
    listed: environmentSummarySchema,
    stored: storedEnvironmentSchema.meta({ id: "StoredEnvironment" }),
  });
}
