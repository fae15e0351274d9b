import { z } from "zod";
import { bearerToken } from "../auth.js";
import type { Door } from "../door.js";
import { openRoute, route } from "../route.js";

const MAX_SIGN_IN_BYTES = 16 * 1024;

const signInSchema = z.strictObject({ token: z.string().optional().describe("By default, the bearer token.") });

export function sessionRoutes(door: Door): void {
  openRoute(
    door,
    {
      id: "signIn",
      method: "post",
      path: "/session",
      summary: "Exchange a token for a cookie",
      body: signInSchema,
      maxBodyBytes: MAX_SIGN_IN_BYTES,
    },
    async ({ request, response, body }) => {
      const token = (await body()).token?.trim() ?? bearerToken(request.headers) ?? "";
      response.setHeader("set-cookie", await door.auth.signIn(token, request));
    },
  );
  route(
    door,
    { id: "signOut", method: "delete", path: "/session", summary: "End this browser's session" },
    async ({ actor, api, request, response }) => {
      if (actor.sessionId !== undefined) await api.sessions.end(actor.sessionId);
      response.setHeader("set-cookie", door.auth.cookies.setSession("", 0, request.headers));
    },
  );
}
