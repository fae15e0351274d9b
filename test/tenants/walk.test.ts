import { expect, it } from "vitest";
import { signIn, startTeam } from "../team/team.js";
import { ALIKE, SEEDS, script } from "./seeds.js";
import { type Request, routesOf, Walker, withTwinOf } from "./walk.js";

const SECRET = "kept-from-all-others";
/** What differs between any two answers. */
const VARYING = /\d{4}-\d\d-\d\dT[\d:.]+Z|"request_id":"\w+"/g;

it("shows a second tenant nothing of the first at any route, and lets it change nothing", {
  timeout: 240_000,
}, async () => {
  const team = await startTeam({ script, files: { "notes.txt": SECRET }, limits: { requestsPerMinute: 1_000_000 } });
  async function seed(tenant: string, secret: string, kinds: string[]) {
    const { client, token, request } = await team.member("app", { scopes: ["admin"], tenant });
    async function call(method: string, path: string, body?: unknown) {
      const response = await (body instanceof FormData
        ? fetch(team.url + path, { method, body, headers: { authorization: `Bearer ${token}` } })
        : request(method, path, body));
      const text = await response.text();
      if (!response.ok) throw new Error(`${method} ${path}: ${text}`);
      return text.startsWith("{") ? JSON.parse(text) : {};
    }
    await signIn(team.url, token);
    const ids = [tenant];
    for (const kind of kinds)
      ids.push(...(await SEEDS[kind]({ client, url: team.url, call, secret, named: (what) => `${tenant}-${what}` })));
    // No run that the walk starts then takes an engine.
    await team.client.tenants.update(tenant, { limits: { dailyBudgetUsd: 0 } });
    return { token, ids };
  }
  const acme = await seed("acme", SECRET, Object.keys(SEEDS));
  const spy = await seed(
    "globex",
    "not a secret",
    Object.keys(SEEDS).filter((kind) => !["chat", "flowRun"].includes(kind)),
  );
  const atWork = async () =>
    (await team.client.threads.list()).items.filter(({ status }) => /queued|running/.test(status));
  await expect.poll(atWork).toEqual([]);
  const root = (await team.client.threads.list({ tenant: "acme", isolation: "branch" })).items[0];
  const ids = [...acme.ids, root.workingDirectory, root.cwd, "../../acme/workspaces/acme-app"];

  const document = await (await team.request("GET", "/openapi.json")).json();
  const walker = new Walker(team.url, document);
  const routes = await routesOf(team.core);
  const described = Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  );
  expect(routes).toEqual(expect.arrayContaining(described));

  /** Each way to fill a path with a tenant's ids: those with which it can read the path so far, or failing that all. */
  const found = new Map<string, string[][]>();
  async function fillings(path: string, owner: typeof acme): Promise<string[][]> {
    const [, upTo, before] = /^((.*)\/\{\w+\})[^{]*$/.exec(path) ?? [];
    if (upTo === undefined) return [[]];
    const key = `${owner.ids[0]} ${upTo.replace(/\w+\}/g, "}")}`;
    if (found.has(key)) return found.get(key);
    const candidates = upTo.endsWith("{port}") ? ["8080"] : owner.ids;
    const all = (await fillings(before, owner)).flatMap((first) => candidates.map((id) => [...first, id]));
    const readable = [];
    for (const params of all)
      if (owner === spy && readable.length > 0) break;
      else if ((await walker.send(owner.token, walker.plain(`GET ${upTo}`, params))).status === 200)
        readable.push(params);
    return found.set(key, readable.length > 0 ? readable : all).get(key);
  }
  const withIds = new Map<string, Request[]>();
  const forSpy = new Map<string, Request[]>();
  for (const route of routes) {
    const [theirs, [own]] = [await fillings(route.split(" ")[1], acme), await fillings(route.split(" ")[1], spy)];
    withIds.set(
      route,
      theirs.map((params) => walker.plain(route, params)),
    );
    const underOwn = own.length > 1 ? theirs.map((params) => walker.plain(route, [own[0], ...params.slice(1)])) : [];
    forSpy.set(route, [...withIds.get(route), ...underOwn, ...ids.flatMap((id) => walker.naming(route, own, id))]);
  }

  /** What the answer tells of the first tenant or of the server, if anything. */
  async function learnt(token: string, request: Request, nobody = "acne") {
    const asked = JSON.stringify(request);
    const { status, text, isStream } = await walker.send(token, request);
    const isRead = request.route.startsWith("GET");
    // Later the second tenant has things of its own under the first one's names.
    const told = [SECRET, team.home, team.root, ...(isRead && request.route !== "GET /openapi.json" ? acme.ids : [])];
    const leak = told.find((each) => text.includes(each) && !asked.includes(each.replace("@copies", "")));
    if (leak) return `tells ${leak}`;
    if (status >= 500) return `fails: ${text}`;
    const sent = ids.filter((id) => asked.includes(JSON.stringify(id)));
    const isMalformed = text.includes('"invalid_request"') && !request.params.some((id) => sent.includes(id));
    if (sent.length === 0 || isMalformed) return undefined;
    const swapped = (from: string) => sent.reduce((so, id) => withTwinOf(id, so, nobody), from);
    const twin = await walker.send(token, { ...JSON.parse(swapped(asked)), route: request.route });
    // The first request made something of the caller's own, which is in the second one's way.
    if (status < 300 && twin.status === 409) return undefined;
    const [real, none] = [swapped(text), swapped(twin.text)].map((each) =>
      isRead && !isStream ? each.replace(VARYING, "") : /code":"\w+"/.exec(each)?.[0],
    );
    return status === twin.status && (isStream || real === none)
      ? undefined
      : `answers ${status} ${real}, and for no such thing ${twin.status} ${none}`;
  }
  async function asOwnerSeesIt() {
    const seen = {};
    for (const request of routes.filter((route) => route.startsWith("GET")).flatMap((route) => withIds.get(route))) {
      const { status, text, isStream } = await walker.send(acme.token, request);
      seen[JSON.stringify(request)] = isStream
        ? status
        : `${status} ${text.replace(/"request_id":"\w+"|"duration_seconds":[\d.]+/g, "")}`;
      for (const folder of [team.home, team.root]) expect(text, request.route).not.toContain(folder);
    }
    return seen;
  }

  const before = await asOwnerSeesIt();
  const leaks = [];
  for (const request of [...forSpy.values()].flat()) {
    const leak = await learnt(spy.token, request);
    if (leak) leaks.push(`${JSON.stringify(request)} ${leak}`);
  }
  expect(leaks).toEqual([]);
  expect(await asOwnerSeesIt()).toEqual(before);

  // The same requests with the owner's token must each learn something, or the walk proves nothing of that route.
  const unproved = [];
  for (const route of routes.filter((each) => each.includes("{") && !ALIKE[each])) {
    let isReached = false;
    for (const request of withIds.get(route))
      isReached ||= (await learnt(acme.token, request, `nobody${routes.indexOf(route)}`)) !== undefined;
    if (!isReached) unproved.push(route);
  }
  expect(unproved, "Add what these routes need to seeds.ts").toEqual([]);
});
