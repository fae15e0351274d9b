import { pageOf } from "../../protocol/paging.js";
import {
  createdTokenSchema,
  revocationSchema,
  tokenQuerySchema,
  tokenRequestSchema,
  tokenSchema,
} from "../../protocol/tokens.js";
import type { Door } from "../door.js";
import { route } from "../route.js";
import { run } from "../shapes.js";

export function tokenRoutes(door: Door): void {
  route(
    door,
    {
      id: "createToken",
      method: "post",
      path: "/tokens",
      summary: "Make a named token",
      body: tokenRequestSchema,
      status: 201,
      answer: createdTokenSchema,
    },
    async ({ actor, api, body }) => {
      const created = await api.tokens.create(await body());
      door.log?.info(
        { tokenName: created.name, tenant: created.tenant ?? undefined, scopes: created.scopes, by: actor.name },
        "token created",
      );
      return created;
    },
  );
  route(
    door,
    {
      id: "listTokens",
      method: "get",
      path: "/tokens",
      summary: "List the named tokens, without their secrets",
      query: tokenQuerySchema,
      answer: pageOf(tokenSchema.meta({ id: "Token" })),
    },
    ({ api, query }) => api.tokens.list(query()),
  );
  route(
    door,
    {
      id: "listTokenRuns",
      method: "get",
      path: "/tokens/{name}/runs",
      summary: "List the unfinished runs that a token started",
      query: tokenQuerySchema,
      answer: pageOf(run),
    },
    ({ api, param, query }) => api.tokens.runs(param("name"), query()),
  );
  route(
    door,
    {
      id: "revokeToken",
      method: "delete",
      path: "/tokens/{name}",
      summary: "Revoke a token and end its streams",
      query: revocationSchema,
    },
    async ({ actor, api, param, query }) => {
      await api.tokens.revoke(param("name"), query());
      door.log?.info({ tokenName: param("name"), by: actor.name }, "token revoked");
    },
  );
}
