import { blanked } from "../../protocol/definitions.js";
import {
  type EnvironmentSummary,
  type EnvironmentsApi,
  environmentFieldsSchema,
  environmentUpdateSchema,
  newEnvironmentSchema,
  type StoredEnvironment,
} from "../../protocol/environments.js";
import type { Actor } from "../actor.js";
import type { Context } from "../context.js";
import { environmentsFor } from "../definitions/choose.js";
import { environmentFrom } from "../definitions/environment.js";
import { definitionsApi } from "./definitions.js";

export function environmentsApi(context: Context, actor: Actor): EnvironmentsApi {
  const { settings } = context;
  return definitionsApi<"environment", EnvironmentSummary, StoredEnvironment>(context, actor, {
    name: "environment",
    schemas: { fields: environmentFieldsSchema, create: newEnvironmentSchema, update: environmentUpdateSchema },
    ofSettings: environmentsFor(settings, actor).map((name) => ({ name })),
    names: undefined,
    check: async (name, fields) => environmentFrom(settings, name, fields, actor.tenant !== undefined),
    hide: (fields) => ({ ...fields, env: blanked(fields.env) }),
    show: (stored) => stored,
  });
}
