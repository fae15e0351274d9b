import { once } from "node:events";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer as createNodeServer } from "node:http";
import { join } from "node:path";
import { brotliDecompressSync, gunzipSync } from "node:zlib";
import { describe, expect, it, onTestFinished } from "vitest";
import { eventPayloads } from "../../src/protocol/events.js";
import { findServer } from "../../src/server/discovery.js";
import { startServer } from "../../src/server/index.js";
import { scratchFolder } from "../support/scratch.js";
import { rawRequest, startTestServer } from "../support/server.js";

describe("the token", () => {
  it("is needed on every documented route but health and sign-in", async () => {
    const { url, request } = await startTestServer();
    const { paths, components } = await (await request("GET", "/openapi.json")).json();
    const open = [];
    for (const [path, methods] of Object.entries(paths)) {
      for (const method of Object.keys(methods)) {
        const { status } = await rawRequest(url, method.toUpperCase(), path.replace(/\{\w+\}/, "x"));
        if (status !== 401) open.push(`${method} ${path} ${status}`);
      }
    }
    expect(open).toEqual([
      "get /session/methods 200",
      "get /session/oidc 404",
      "get /session/oidc/callback 404",
      "get /health/ready 200",
      "post /automations/{name}/trigger 404",
      "get /health 200",
    ]);
    expect(Object.keys(paths)).toEqual(expect.arrayContaining(["/runs/{id}/events", "/skills/{name}", "/events"]));
    const events = components.schemas.RunEvent.anyOf.map(({ $ref }) => components.schemas[$ref.split("/").at(-1)]);
    const documented = events.flatMap(({ properties }) => properties.type.enum);
    expect(documented).toEqual(Object.keys(eventPayloads));
  });

  it("is made once, for its owner's eyes, and a wrong one is refused", async () => {
    const server = await startTestServer();
    expect(readFileSync(join(server.home, "token"), "utf8").trim()).toBe(server.token);
    expect(statSync(join(server.home, "token")).mode & 0o777).toBe(0o600);
    await server.restart();
    expect((await server.client.info()).caller.name).toBe("admin");

    const refused = await server.request("GET", "/threads", { headers: { authorization: `Bearer ${server.token}x` } });
    expect(refused.headers.get("content-type")).toBe("application/problem+json");
    expect(await refused.json()).toMatchObject({ status: 401, code: "token_invalid" });
  });

  it("can be done without on loopback, where other pages and hosts are still refused", async () => {
    const { url } = await startTestServer({ server: { noAuth: true } });
    expect((await rawRequest(url, "GET", "/threads")).status).toBe(200);
    expect((await rawRequest(url, "GET", "/threads", { host: "other.example" })).json().code).toBe("host_not_allowed");
    const posted = await rawRequest(url, "POST", "/threads", { origin: "https://other.example" }, "{}");
    expect(posted.json()).toMatchObject({ status: 403, code: "origin_not_allowed" });
    expect(posted.headers["access-control-allow-origin"]).toBeUndefined();
  });
});

it("lets a listed origin call with a token, streams included", async () => {
  const origin = "https://app.example";
  const { url, request } = await startTestServer({ allowedOrigins: [origin] });
  const preflight = await rawRequest(url, "OPTIONS", "/runs", { origin, "access-control-request-headers": "a, b" });
  expect(preflight).toMatchObject({ status: 204, headers: { "access-control-allow-headers": "a, b" } });
  const stream = await request("GET", "/events", { headers: { origin } });
  expect(stream.headers.get("access-control-allow-origin")).toBe(origin);
  await stream.body.cancel();
});

it("signs a browser in with a cookie that outlives a restart and changes things only from its own pages", async () => {
  const server = await startTestServer({ allowedOrigins: ["https://app.example"] });
  const { url, token } = server;
  expect((await rawRequest(url, "POST", "/session", {}, '{"token":"wrong"}')).status).toBe(401);
  const [setCookie] = (await rawRequest(url, "POST", "/session", {}, JSON.stringify({ token }))).headers["set-cookie"];
  expect(setCookie).toMatch(/; HttpOnly; SameSite=Strict/);
  expect(setCookie).not.toContain(token);
  const [cookie] = setCookie.split(";");
  await server.restart();

  const create = (headers) => rawRequest(url, "POST", "/threads", { cookie, ...headers }, '{"workingDirectory":"."}');
  expect((await rawRequest(url, "GET", "/threads", { cookie })).status).toBe(200);
  expect((await create({ origin: url })).status).toBe(201);
  expect((await create({})).json().code).toBe("origin_required");
  expect((await create({ origin: "https://app.example" })).json().code).toBe("origin_required");
  expect((await create({ origin: url, cookie: cookie.replace(/\.\d/, ".9") })).status).toBe(401);
  const out = await rawRequest(url, "DELETE", "/session", { cookie, origin: url });
  expect(out.headers["set-cookie"][0]).toContain("=; Max-Age=0");
});

it("serves a request that offers an upgrade as an ordinary one", async () => {
  const { url, token } = await startTestServer();
  const headers = { authorization: `Bearer ${token}`, connection: "Upgrade", upgrade: "h2c" };
  expect((await rawRequest(url, "POST", "/threads", headers, '{"workingDirectory":"."}')).status).toBe(201);
});

it("serves the UI compressed, cached and under a strict policy, and nothing beside it", async () => {
  const folder = scratchFolder({ "web/index.html": "<p>Hi", "web/assets/a-1.js": "let a;", "beside.txt": "no" });
  const { url } = await startTestServer({ server: { uiFolder: join(folder, "web") } });
  expect((await rawRequest(url, "GET", "/")).headers.location).toBe("/ui/");

  const page = await rawRequest(url, "GET", "/ui/", { "accept-encoding": "gzip" });
  expect(gunzipSync(page.bytes).toString()).toBe("<p>Hi");
  expect(page.headers).toMatchObject({ "cache-control": "no-cache", "content-type": "text/html; charset=utf-8" });
  expect(page.headers["content-security-policy"]).toMatch(/^default-src 'none'; script-src 'self';/);
  expect((await rawRequest(url, "GET", "/ui/", { "if-none-match": page.headers.etag })).status).toBe(304);

  const script = await rawRequest(url, "GET", "/ui/assets/a-1.js", { "accept-encoding": "br" });
  expect(brotliDecompressSync(script.bytes).toString()).toBe("let a;");
  expect(script.headers["cache-control"]).toContain("immutable");
  expect((await rawRequest(url, "GET", "/ui/assets/a-1.js")).bytes.toString()).toBe("let a;");
  const paths = ["/ui/../beside.txt", "/ui/%2e%2e/beside.txt", "/ui/..%2Fbeside.txt", "/ui/a%00.js"];
  const answers = await Promise.all(paths.map((path) => rawRequest(url, "GET", path)));
  expect(answers.map(({ status }) => status)).toEqual([401, 400, 404, 404]);
});

describe("starting and being found", () => {
  it("names a port that is in use", async () => {
    const { core, url } = await startTestServer();
    const second = startServer(core, { port: Number(new URL(url).port) });
    await expect(second).rejects.toMatchObject({ kind: "invalid", code: "port_in_use" });
  });

  it("is found while it runs, and its token never goes to the port's next owner", async () => {
    const { settings, url, token, root, home, stop } = await startTestServer();
    expect(await findServer(settings)).toEqual({ url, token, workspacesRoot: root });
    const file = join(home, "server.json");
    const leftByACrash = readFileSync(file);
    await stop();
    expect(existsSync(file)).toBe(false);

    writeFileSync(file, leftByACrash);
    const heard = [];
    const other = createNodeServer((request, response) => {
      heard.push(request.headers);
      response.writeHead(200, { connection: "close" }).end('{"status":"ok"}');
    });
    await once(other.listen(Number(new URL(url).port), "127.0.0.1"), "listening");
    onTestFinished(() => void other.close());
    expect(await findServer(settings)).toBeUndefined();
    expect(heard).toHaveLength(1);
    expect(JSON.stringify(heard)).not.toContain(token);
  });
});
