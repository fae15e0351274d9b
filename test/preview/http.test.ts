import { once } from "node:events";
import { expect, it } from "vitest";
import { ADMIN } from "../../src/runtime/actor.js";
import { loadSettings } from "../../src/runtime/settings/index.js";
import { hasBoxes } from "../box/support.js";
import { blocksOf } from "../manual/pages.js";
import { jsonLines, runCli } from "../support/cli.js";
import { cleanEnv } from "../support/engine.js";
import { scratchFolder } from "../support/scratch.js";
import { rawRequest } from "../support/server.js";
import { outcome, signIn, startTeam } from "../team/team.js";
import { APP, inBackground, through, untilPorts } from "./app.js";

const PAGE = { accept: "text/html" };
const codeOf = async (answer) => `${(await answer).status} ${(await answer).json().code}`;

async function startApp(options = {}) {
  const team = await startTeam({ script: inBackground, files: { "app.cjs": APP, "other/a": "" }, ...options });
  const { threadId } = await team.run("$ node app.cjs 4100 4200");
  const [first, second] = await untilPorts(team.client, threadId, [4100, 4200]);
  /** Goes the way that a signed-in browser does, and gives the cookie that it ends up with. */
  async function enter(token: string, path = "/") {
    const cookie = await signIn(team.url, token);
    const opened = await rawRequest(team.url, "GET", `/threads/${threadId}/ports/4100/open?path=${path}`, { cookie });
    const entrance = new URL(opened.headers.location);
    const { headers } = await through(team.url, entrance.href).get(entrance.pathname + entrance.search);
    const [setCookie] = headers["set-cookie"];
    return { entrance, setCookie, cookie: setCookie.split(";")[0], location: headers.location, session: cookie };
  }
  return { team, threadId, first, second, enter, admin: { authorization: `Bearer ${team.token}` } };
}

it.skipIf(!hasBoxes)(
  "lists a box's ports everywhere, and passes requests, streams and WebSockets to them",
  async () => {
    const { team, threadId, first, second, admin } = await startApp({ allowedHosts: ["longrein.example.org"] });
    const origin = `http://4100-${threadId}.localhost:${new URL(team.url).port}`;
    expect(first).toEqual({ port: 4100, url: `${origin}/` });
    expect((await team.core.as(ADMIN).threads.ports(threadId)).items).toEqual([first, second]);
    const page = await team.client.threads.ports(threadId, { limit: 1 });
    expect(page.items).toEqual([first]);
    expect(await team.client.threads.ports(threadId, { cursor: page.nextCursor })).toEqual({
      items: [second],
      nextCursor: null,
    });
    expect(await outcome(team.request("GET", `/threads/${threadId}/ports?cursor=x`))).toBe("400 invalid_cursor");
    const cli = await runCli(["ports", threadId, "--json"], {
      cwd: team.root,
      env: cleanEnv({ LONGREIN_HOME: team.home }),
    });
    expect(jsonLines(cli.stdout)).toEqual([first, second]);

    const remote = { ...admin, host: "longrein.example.org" };
    const { items } = (await rawRequest(team.url, "GET", `/threads/${threadId}/ports`, remote)).json();
    expect(items[0]).toEqual({ port: 4100, url: null, unavailable: expect.stringContaining("Set previewUrl") });
    expect(await codeOf(rawRequest(team.url, "GET", `/threads/${threadId}/ports/4100/open`, remote))).toBe(
      "503 preview_url_missing",
    );

    const app = through(team.url, first.url, admin);
    expect(
      (await app.get("/threads?a=b", { origin, referer: `${origin}/x`, "x-forwarded-host": "front" })).json(),
    ).toEqual({
      url: "/threads?a=b",
      host: "localhost:4100",
      origin: "http://localhost:4100",
      referer: "http://localhost:4100/x",
      connection: "close",
    });
    const large = "x".repeat(5_000_000);
    expect((await app.post("/echo", large)).bytes.length).toBe(large.length);
    expect((await app.get("/headers?location=http://127.0.0.1:4200/next")).headers.location).toBe(`${second.url}next`);
    expect(await codeOf(app.get("/garbage"))).toBe("503 preview_failed");
    const socket = app.socket({ origin });
    await once(socket, "open");
    socket.send("hello");
    expect(String((await once(socket, "message"))[0])).toBe("hello from http://localhost:4100");

    const stream = await fetch(`${team.url}/stream`, { headers: { ...admin, "longrein-preview": `4100-${threadId}` } });
    expect(Buffer.from((await stream.body.getReader().read()).value).toString()).toBe("first");

    const changes = team.client.activity()[Symbol.asyncIterator]();
    await changes.next();
    await through(team.url, second.url, admin).get("/stop");
    expect((await changes.next()).value).toEqual({ type: "thread.changed", threadId });
    await changes.return();
    await untilPorts(team.client, threadId, [4100]);
    expect(await codeOf(through(team.url, second.url, admin).get("/"))).toBe("404 port_not_listening");

    const closed = once(socket, "close");
    await team.client.threads.delete(threadId);
    await closed;
    expect(await codeOf(app.get("/"))).toBe("404 thread_not_found");
  },
);

it.skipIf(!hasBoxes)(
  "opens a preview only to those who may see the thread, and keeps their secrets from it",
  async () => {
    const { team, threadId, first, second, enter, admin } = await startApp({
      previewUrl: "https://*.Preview.example.org/",
      allowedHosts: ["*.example.org", "longrein.example.org"],
    });
    expect(first.url).toBe(`https://4100-${threadId}.preview.example.org/`);
    const app = through(team.url, first.url);
    expect(await codeOf(app.get("/"))).toBe("401 token_missing");
    expect(await codeOf(app.get("/", { authorization: "Bearer wrong" }))).toBe("401 token_invalid");
    await expect(once(app.socket(), "open")).rejects.toThrow("401");
    expect((await app.get("/a?b", PAGE)).headers.location).toBe(
      `https://longrein.example.org/threads/${threadId}/ports/4100/open?path=%2Fa%3Fb`,
    );
    expect(await codeOf(app.get("/info", { ...admin, host: `4100-${threadId}.example.org` }))).toBe(
      "403 host_not_allowed",
    );
    const outsider = await team.member("outsider", { scopes: ["admin"], workspaces: ["other"] });
    expect(await codeOf(app.get("/", { authorization: `Bearer ${outsider.token}` }))).toBe("404 thread_not_found");
    expect(await outcome(outsider.request("GET", `/threads/${threadId}/ports`))).toBe("404 thread_not_found");
    expect(await outcome(outsider.request("GET", `/threads/${threadId}/ports/4100/open`))).toBe("404 thread_not_found");

    const ana = await team.member("ana", { scopes: ["read"] });
    const { cookie, setCookie, entrance, location, session } = await enter(ana.token, "//elsewhere.example/");
    expect(setCookie).toMatch(/^__Host-longrein_preview=[^;]+; Path=\/; HttpOnly; Secure; SameSite=Lax$/);
    expect(new URL(location).host).toBe(new URL(first.url).host);

    // Each of the three secrets opens one thing.
    const [[passName, pass], [sessionName, sessionValue]] = [cookie.split("="), session.split("=")];
    const other = through(team.url, second.url);
    expect(await codeOf(other.get("/", { cookie }))).toBe("401 token_missing");
    expect(await codeOf(other.get(entrance.pathname + entrance.search))).toBe("401 session_expired");
    for (const wrong of [session, `${passName}=${sessionValue}`, `${passName}=${entrance.searchParams.get("ticket")}`])
      expect(await codeOf(app.get("/", { cookie: wrong }))).toBe("401 token_missing");
    expect(await codeOf(rawRequest(team.url, "GET", "/info", { cookie: `${sessionName}=${pass}` }))).toBe(
      "401 session_expired",
    );
    const example = blocksOf("docs/preview.md", "js")[0].replace("5173", "4100");
    const fetchPage = new Function(
      "serverUrl",
      "token",
      "threadId",
      `return (async () => { ${example}; return response; })()`,
    );
    const page = await fetchPage(team.url, admin.authorization.replace("Bearer ", ""), threadId);
    expect((await page.json()).host).toBe("localhost:4100");
    const named = { "longrein-preview": `4100-${threadId}` };
    expect(await codeOf(rawRequest(team.url, "GET", "/", { ...named, cookie: session }))).toBe("401 token_missing");
    expect(await codeOf(rawRequest(team.url, "GET", "/", { ...named, ...admin, origin: team.url }))).toBe(
      "403 origin_not_allowed",
    );

    const seen = (await app.get("/", { cookie: `${session}; mine=1; ${cookie}`, ...admin })).json();
    expect([seen.cookie, seen.authorization]).toEqual(["mine=1", undefined]);
    expect((await app.get("/", { cookie, authorization: "Bearer apps" })).json().authorization).toBe("Bearer apps");
    const wishes = new URLSearchParams([
      ["set-cookie", "mine=2; Domain=example.org; Path=/"],
      ["set-cookie", `${passName}=planted`],
      ["clear-site-data", '"cookies"'],
      ["cache-control", "public, max-age=60"],
    ]);
    const { headers } = await app.get(`/headers?${wishes}`, { cookie });
    expect(headers).toMatchObject({ "set-cookie": ["mine=2; Path=/"], "cache-control": "private, max-age=60" });
    expect(headers["clear-site-data"]).toBeUndefined();

    const sibling = { "sec-fetch-site": "same-site", "sec-fetch-dest": "script" };
    expect(await codeOf(app.get("/", { cookie, ...sibling }))).toBe("403 origin_not_allowed");
    expect(await codeOf(rawRequest(team.url, "GET", "/info", { cookie: session, ...sibling }))).toBe(
      "403 origin_required",
    );
    await expect(once(app.socket({ cookie, origin: new URL(second.url).origin }), "open")).rejects.toThrow("403");
    expect(await codeOf(app.get("/sw.js", { cookie, "service-worker": "script" }))).toBe("403 service_worker_refused");

    const socket = app.socket({ cookie });
    await once(socket, "open");
    const stream = await fetch(`${team.url}/stream`, { headers: { ...named, authorization: `Bearer ${ana.token}` } });
    const ended = Promise.all([once(socket, "close"), expect(stream.text()).rejects.toThrow()]);
    await team.client.tokens.revoke("ana");
    await ended;
    await team.member("ana", { scopes: ["read"] });
    expect(await codeOf(app.get("/", { cookie }))).toBe("401 token_missing");
  },
);

it.each([
  ["LONGREIN_PREVIEW_URL", "preview.example.org"],
  ["LONGREIN_PREVIEW_URL", "https://10.0.0.7"],
  ["LONGREIN_PREVIEW_URL", "https://example.org/previews"],
  ["LONGREIN_WORKER_ADDRESS", "http://worker"],
  ["LONGREIN_WORKER_ADDRESS", "worker:70000"],
])("refuses %s=%s, with an example", (name, value) => {
  const cwd = scratchFolder();
  expect(() => loadSettings({ cwd, env: { HOME: cwd, [name]: value } })).toThrow(
    new RegExp(`${name} must be .* such as`),
  );
});
