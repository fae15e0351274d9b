import { expect, it } from "vitest";
import { scratchFolder } from "../support/scratch.js";
import { outcome, signIn, startTeam } from "./team.js";

interface Rule {
  needs: "nothing" | "read" | "run" | "approve" | "admin";
  /** It concerns them all, so a token that is limited in one of these ways is refused whatever its scopes. */
  spans?: readonly string[];
  /** Enough to get past validation. Ids and names point at nothing, so an allowed call changes little. */
  query?: string;
  json?: unknown;
}

const EVERYTHING = ["agents", "workspaces"];
const read: Rule = { needs: "read" };
const run: Rule = { needs: "run" };
const file = "workingDirectory=app&path=a.txt";
const owner = { agent: "default", userId: "ana" };
const automation = { on: { webhook: {} }, workingDirectory: "app", prompt: "Hello" };
const memories = (needs: Rule["needs"], json?: unknown): Rule => ({
  needs,
  spans: ["workspaces"],
  query: new URLSearchParams(owner).toString(),
  json,
});

const definitions = (path: string): Record<string, Rule> => {
  const change: Rule = { needs: "admin", spans: EVERYTHING };
  return {
    [`GET ${path}`]: read,
    [`POST ${path}`]: { ...change, json: { name: "made" } },
    [`GET ${path}/{name}`]: read,
    [`PUT ${path}/{name}`]: change,
    [`DELETE ${path}/{name}`]: change,
    [`GET ${path}/{name}/versions`]: read,
    [`POST ${path}/{name}/archive`]: change,
  };
};

/** Every route must have a line here. */
const RULES: Record<string, Rule> = {
  "GET /health": { needs: "nothing" },
  "GET /health/ready": { needs: "nothing" },
  "POST /session": { needs: "read" },
  "DELETE /session": read,
  "GET /session/methods": { needs: "nothing" },
  "GET /session/oidc": { needs: "nothing" },
  "GET /session/oidc/callback": { needs: "nothing" },
  "GET /sessions": read,
  "DELETE /sessions/{id}": read,
  "GET /people": { needs: "admin", spans: EVERYTHING },
  "DELETE /people/{id}": { needs: "admin", spans: EVERYTHING },
  "GET /openapi.json": read,
  "GET /info": read,
  "GET /metrics": { needs: "read", spans: EVERYTHING },
  ...definitions("/agents"),
  ...definitions("/environments"),
  ...Object.fromEntries(
    ["/vaults", "/vaults/{id}/credentials"].flatMap((all) => {
      const one = all === "/vaults" ? "/vaults/{id}" : `${all}/{credentialId}`;
      const routes = [
        `GET ${all}`,
        `POST ${all}`,
        `GET ${one}`,
        `PATCH ${one}`,
        `DELETE ${one}`,
        `POST ${one}/archive`,
      ];
      return routes.map((route) => [route, { needs: "admin", spans: EVERYTHING }]);
    }),
  ),
  "POST /vaults/{id}/credentials": {
    needs: "admin",
    spans: EVERYTHING,
    json: { type: "mcp", url: "https://crm.test/", secret: "sesame" },
  },
  "GET /usage": read,
  "GET /events": read,
  "POST /policy/check": { needs: "read", json: { tool: "Read", input: {}, workingDirectory: "app" } },

  "GET /threads": read,
  "POST /threads": { needs: "run", json: { workingDirectory: "app" } },
  "GET /threads/{id}": read,
  "PATCH /threads/{id}": { needs: "run", json: { title: "New" } },
  "DELETE /threads/{id}": run,
  "GET /threads/{id}/runs": read,
  "GET /threads/{id}/files": read,
  "GET /threads/{id}/file": { needs: "read", query: "path=a.txt" },
  "PUT /threads/{id}/file": { needs: "run", query: "path=a.txt" },
  "DELETE /threads/{id}/file": { needs: "run", query: "path=a.txt" },
  "GET /threads/{id}/download": { needs: "read", query: "path=a.txt" },
  "GET /threads/{id}/ports": read,
  "GET /threads/{id}/ports/{port}/open": read,
  "POST /threads/{id}/fork": run,
  "POST /threads/{id}/compact": run,
  "GET /threads/{id}/branch": read,
  "POST /threads/{id}/branch/update": run,
  "POST /threads/{id}/apply": run,
  "POST /threads/{id}/apply/undo": run,
  "GET /threads/{id}/pull-request": read,
  "POST /threads/{id}/pull-request": { needs: "approve" },

  "POST /runs": { needs: "run", json: { threadId: "none", prompt: "Hello" } },
  "GET /runs/{id}": read,
  "GET /runs/{id}/events": read,
  "GET /runs/{id}/diff": read,
  "GET /threads/{id}/diff": read,
  "POST /runs/{id}/cancel": run,
  "GET /runs/{id}/tool-requests": read,
  "POST /runs/{id}/tool-results": { needs: "run", json: { toolId: "none", output: "" } },
  "POST /runs/{id}/rewind": run,
  "POST /runs/{id}/rewind/undo": run,

  "GET /notifications/channels": read,
  "POST /notifications/channels": { needs: "read", json: { kind: "slack", url: "http://127.0.0.1/hook" } },
  "PATCH /notifications/channels/{id}": read,
  "DELETE /notifications/channels/{id}": read,
  "POST /notifications/channels/{id}/test": read,
  "GET /notifications/push-key": read,

  "GET /approvals": read,
  "GET /approvals/{id}": read,
  "POST /approvals/{id}": { needs: "approve", json: { decision: "deny" } },

  "GET /audit": read,
  "GET /audit/export": read,
  "GET /audit/verify": { needs: "read", spans: EVERYTHING },

  "GET /skills": read,
  "GET /skills/{name}": read,
  "POST /skills": { needs: "admin", spans: EVERYTHING },
  "PUT /skills/{name}": {
    needs: "admin",
    spans: EVERYTHING,
    json: { description: "A skill.", instructions: "Do it." },
  },
  "GET /skill-file": { needs: "admin", spans: EVERYTHING, query: "file=none" },
  "PUT /skill-file": { needs: "admin", spans: EVERYTHING, query: "file=none", json: { text: "Do it." } },
  "DELETE /skills/{name}": { needs: "admin", spans: EVERYTHING },

  "GET /workspaces": read,
  "GET /commands": { needs: "read", query: "workingDirectory=app" },
  "GET /workspaces/setup": { needs: "read", query: "workingDirectory=app" },
  "GET /workspaces/branches": { needs: "read", query: "workingDirectory=app" },
  "GET /workspaces/files": { needs: "read", query: "workingDirectory=app" },
  "GET /workspaces/find": { needs: "read", query: "workingDirectory=app" },
  "GET /workspaces/file": { needs: "read", query: file },
  "GET /workspaces/download": { needs: "read", query: file },
  "POST /workspaces": { needs: "admin", spans: EVERYTHING, json: { name: "app" } },
  "POST /workspaces/clone": { needs: "admin", spans: EVERYTHING, json: { url: "no-such-folder", name: "app" } },
  "POST /workspaces/zip": { needs: "admin", spans: EVERYTHING, query: "name=app" },
  "DELETE /workspaces/{name}": { needs: "admin", spans: EVERYTHING },

  "GET /automations": read,
  "POST /automations": { needs: "run", json: { name: "made", ...automation } },
  "GET /automations/{name}": read,
  "PUT /automations/{name}": { needs: "run", json: automation },
  "DELETE /automations/{name}": run,
  "POST /automations/{name}/pause": run,
  "POST /automations/{name}/resume": run,
  "GET /automations/{name}/runs": read,
  "POST /automations/{name}/runs": run,
  "POST /automations/{name}/trigger": { needs: "nothing" },

  "GET /flows": read,
  "GET /flows/{key}": read,
  "GET /flow-runs": read,
  "POST /flow-runs": { needs: "run", json: { flow: "none", workingDirectory: "app" } },
  "GET /flow-runs/{id}": read,
  "PATCH /flow-runs/{id}": { needs: "run", json: { shared: true } },
  "POST /flow-runs/{id}/cancel": run,
  "POST /flow-runs/{id}/resume": run,

  "GET /memories": memories("read"),
  "POST /memories": memories("run", { ...owner, content: "Likes tea." }),
  "DELETE /memories": memories("run"),
  "GET /memories/owners": memories("read"),
  "GET /memories/export": memories("read"),
  "GET /memories/profile": memories("read"),
  "PATCH /memories/profile": memories("run", { ...owner, key: "drink", value: "tea" }),
  "GET /memories/{id}": memories("read"),
  "PATCH /memories/{id}": memories("run", { type: "fact" }),
  "DELETE /memories/{id}": memories("run"),

  "POST /chat": {
    needs: "run",
    json: { workingDirectory: "none", messages: [{ id: "1", role: "user", parts: [{ type: "text", text: "Hello" }] }] },
  },
  "GET /chat/{id}/stream": read,
  "POST /ag-ui": { needs: "run", json: { threadId: "none", runId: "none", messages: [] } },
  // Each of its tools asks for its own scope: see test/doors/mcp.test.ts.
  "POST /mcp": { needs: "read", json: { jsonrpc: "2.0", id: 1, method: "ping" } },

  "GET /tenants": { needs: "read", spans: EVERYTHING },
  "GET /tenants/{name}": { needs: "read", spans: EVERYTHING },
  "PATCH /tenants/{name}": { needs: "admin", spans: EVERYTHING, json: { limits: {} } },
  "DELETE /tenants/{name}": { needs: "admin", spans: EVERYTHING },
  "DELETE /users/{id}": { needs: "admin", spans: EVERYTHING },

  "GET /tokens": { needs: "admin", spans: EVERYTHING },
  "POST /tokens": { needs: "admin", spans: EVERYTHING, json: { name: "made", scopes: ["read"] } },
  "GET /tokens/{name}/runs": { needs: "admin", spans: EVERYTHING },
  "DELETE /tokens/{name}": { needs: "admin", spans: EVERYTHING },
};

const SCOPES = ["read", "run", "approve", "admin"] as const;

async function setUp() {
  const skills = scratchFolder();
  const team = await startTeam({ files: { "app/a.txt": "A" }, env: { GLOBAL_SKILLS_PATH: skills } });
  const { paths } = await (await team.request("GET", "/openapi.json")).json();
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  );
  /** What each route says to these headers: `allowed`, or the refusal. */
  async function sweep(headers: Record<string, string>) {
    const answers = {};
    // Signing out ends the cookie's session, so it comes last.
    for (const route of [...routes.filter((each) => each !== "DELETE /session"), "DELETE /session"]) {
      const [method = "", pattern = ""] = route.split(" ");
      const { query = "", json } = RULES[route] ?? {};
      const url = `${team.url}${pattern.replace(/\{\w+\}/g, "none")}?${query}`;
      const answer = await outcome(fetch(url, { method, headers, body: JSON.stringify(json) }));
      // A request that fails validation never met the check, so it proves nothing.
      answers[route] = /^(401|403|5)|invalid_request/.test(answer) ? answer.replace(/^401.*/, "401") : "allowed";
    }
    return answers;
  }
  const expected = (answer: (rule: Rule) => string) =>
    Object.fromEntries(routes.map((route) => [route, RULES[route] ? answer(RULES[route]) : "a line in RULES"]));
  return { team, routes, sweep, expected };
}

const bearer = (token: string) => ({ authorization: `Bearer ${token}` });
const holding = (scope: string) => (rule: Rule) =>
  scope === "admin" || ["nothing", "read", scope].includes(rule.needs) ? "allowed" : "403 scope_missing";

it("has a rule for every route, and a route for every rule", async () => {
  const { routes } = await setUp();
  expect(routes.toSorted()).toEqual(Object.keys(RULES).toSorted());
});

it.each(SCOPES)("gives the %s scope its routes and no others, by token and by cookie", async (scope) => {
  const { team, sweep, expected } = await setUp();
  const { token } = await team.member("holder", { scopes: [scope] });
  expect(await sweep(bearer(token))).toEqual(expected(holding(scope)));

  const browser = { cookie: await signIn(team.url, token), origin: team.url };
  expect(await sweep(browser)).toEqual({ ...expected(holding(scope)), "POST /session": "401" });
});

it("refuses a missing, a wrong and a revoked token everywhere but the routes for health and signing in", async () => {
  const { team, sweep, expected } = await setUp();
  const { token } = await team.member("leaver", { scopes: ["admin"] });
  const cookie = await signIn(team.url, token);
  await team.request("DELETE", "/tokens/leaver");

  for (const headers of [{}, bearer("lr_wrong"), bearer(token), { cookie, origin: team.url }]) {
    expect(await sweep(headers)).toEqual(expected(({ needs }) => (needs === "nothing" ? "allowed" : "401")));
  }
});

it.each([{ agents: ["default"] }, { workspaces: ["app"] }])(
  "keeps an admin limited to %j from what concerns everyone",
  async (limit) => {
    const { team, sweep, expected } = await setUp();
    const { token } = await team.member("local", { scopes: ["admin"], ...limit });
    const isRefused = ({ spans = [] }: Rule) => spans.some((kind) => kind in limit);
    expect(await sweep(bearer(token))).toEqual(expected((rule) => (isRefused(rule) ? "403 token_limited" : "allowed")));
  },
);
