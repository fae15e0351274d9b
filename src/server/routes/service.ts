import { z } from "zod";
import { CHALLENGE_HEADER, PROOF_HEADER } from "../discovery.js";
import type { Door } from "../door.js";
import { openRoute, route } from "../route.js";
import { sign } from "../token.js";

export function serviceRoutes(door: Door, proofKey: string): void {
  const { app } = door;
  app.openAPIRegistry.registerComponent("securitySchemes", "token", { type: "http", scheme: "bearer" });
  let document: object | undefined;

  openRoute(
    door,
    {
      id: "getHealth",
      method: "get",
      path: "/health",
      summary: "Check that the server is up",
      answer: z.object({ status: z.literal("ok") }),
    },
    ({ request, response }) => {
      const challenge = request.headers[CHALLENGE_HEADER];
      if (typeof challenge === "string") response.setHeader(PROOF_HEADER, sign(proofKey, challenge));
      return { status: "ok" } as const;
    },
  );
  route<unknown, unknown, object>(
    door,
    {
      id: "getOpenApi",
      method: "get",
      path: "/openapi.json",
      summary: "Read this document",
      answer: z.looseObject({}),
    },
    async ({ api }) => {
      const info = { title: "Longrein", version: (await api.info()).version };
      document ??= app.getOpenAPI31Document({ openapi: "3.1.0", info, security: [{ token: [] }] });
      return document;
    },
  );
}
