import type { IncomingMessage } from "node:http";
import { z } from "zod";
import { LongreinError } from "../../protocol/errors.js";
import { signInMethodsSchema } from "../../protocol/people.js";
import { OIDC_CALLBACK_PATH } from "../../runtime/settings/oidc.js";
import type { OidcSettings } from "../../runtime/settings/types.js";
import { isOverTls } from "../cookies.js";
import type { Door } from "../door.js";
import { openRoute } from "../route.js";
import { randomSecret } from "../token.js";
import type { Provider } from "./provider.js";

const ATTEMPT_SECONDS = 15 * 60;
/** It is kept in a cookie. A browser drops one of over 4 KiB, and four nearly as long would fill its requests' headers. */
const MAX_NEXT_LENGTH = 1500;

const startQuerySchema = z.object({
  next: z.string().max(MAX_NEXT_LENGTH).default("").describe("The console's screen to end on, such as /approvals."),
});
const keptSchema = z.object({ nonce: z.string(), verifier: z.string(), redirectUrl: z.string(), next: z.string() });

function redirect(location: string, cookies: readonly string[]): Response {
  const headers = [["location", location], ...cookies.map((cookie) => ["set-cookie", cookie])];
  return new Response(null, { status: 302, headers });
}

/** Only the fragment is the caller's, so no link can make a sign-in end anywhere but in the console. */
function fragmentOf(next: string): string {
  const fragment = next.startsWith("/") ? new URL(`http://console/#${next}`).hash : "";
  return JSON.stringify(fragment).length <= MAX_NEXT_LENGTH + 3 ? fragment : "";
}

export function signInRoutes(door: Door): void {
  const { auth, core } = door;
  let loaded: Promise<Provider> | undefined;
  const settings = (): OidcSettings => {
    if (core.settings.oidc) return core.settings.oidc;
    const message = "This server has no sign-in provider. Use a token, or add `oidc` to longrein.yaml.";
    throw new LongreinError("not_found", "oidc_not_set_up", message);
  };
  const provider = (): Promise<Provider> => {
    const oidc = settings();
    loaded ??= import("./provider.js").then(({ Provider }) => new Provider(oidc, core.settings.env));
    return loaded;
  };

  /** A browser is sent to the console, which puts the code into words. `ui` is relative, as a proxy may add a prefix. */
  const failure = (request: IncomingMessage, error: unknown, ui: string, cookies: string[] = []): Response => {
    if (!(error instanceof LongreinError)) throw error;
    door.log?.warn({ code: error.code, why: error.message }, "sign-in failed");
    if (!request.headers.accept?.includes("text/html")) throw error;
    const [path, fragment = ""] = ui.split(/(#.*)/);
    return redirect(`${path}?signIn=${error.code}${fragment}`, cookies);
  };

  openRoute(
    door,
    {
      id: "getSignInMethods",
      method: "get",
      path: "/session/methods",
      summary: "Ask how one can sign in",
      answer: signInMethodsSchema,
    },
    () => ({ oidc: core.settings.oidc !== undefined }),
  );
  openRoute(
    door,
    {
      id: "startSignIn",
      method: "get",
      path: "/session/oidc",
      summary: "Send a browser to the OpenID provider",
      query: startQuerySchema,
      redirect: "To the provider.",
    },
    async ({ request, query }) => {
      const { headers } = request;
      const next = fragmentOf(query().next);
      try {
        const here = `${isOverTls(headers) ? "https" : "http"}://${headers.host}`;
        const redirectUrl = settings().redirectUrl ?? here + OIDC_CALLBACK_PATH;
        const state = randomSecret();
        const kept = { nonce: randomSecret(), verifier: randomSecret(), redirectUrl, next };
        const location = await (await provider()).addressFor({ ...kept, state });
        return redirect(location, [auth.cookies.keep(state, JSON.stringify(kept), ATTEMPT_SECONDS, headers)]);
      } catch (error) {
        return failure(request, error, `../ui/${next}`);
      }
    },
  );
  openRoute(
    door,
    {
      id: "finishSignIn",
      method: "get",
      path: OIDC_CALLBACK_PATH,
      summary: "Take a browser back from the OpenID provider, and give it a cookie",
      redirect: "To the console.",
    },
    async ({ request }) => {
      const { headers, url = "" } = request;
      const query = new URLSearchParams(/\?.*/s.exec(url)?.[0]);
      const state = query.get("state") ?? "";
      const kept = keptSchema.safeParse(JSON.parse(auth.cookies.kept(state, headers) ?? "null")).data;
      const ui = `../../ui/${kept?.next ?? ""}`;
      const spent = [auth.cookies.keep(state, "", 0, headers)];
      try {
        const { sessionSeconds } = settings();
        if (!kept) {
          const message = `This sign-in is over ${ATTEMPT_SECONDS / 60} minutes old, or began in another browser or at another address of this server. Start again.`;
          throw new LongreinError("unauthenticated", "sign_in_expired", message);
        }
        const actor = await core.sessions.enrol(await (await provider()).identify({ ...kept, state }, query));
        door.log?.info({ person: actor.name }, "signed in");
        return redirect(ui, [await auth.beginSession(actor, sessionSeconds, request), ...spent]);
      } catch (error) {
        return failure(request, error, ui, spent);
      }
    },
  );
}
