// Makes the requests of the walk from a server's own router and OpenAPI description.
import { EXTENSIONS } from "../../src/extensions/index.js";
import type { Core } from "../../src/runtime/core.js";
import { addRoutes } from "../../src/server/app.js";
import { openDoor } from "../../src/server/door.js";
import { BODIES, FORMS } from "./seeds.js";

const STREAM_MS = 60;
const FIELDS = {
  id: /^(?!user|tool).*ids?$|^(agent|environment)$/i,
  name: /^(id|name|agent|environment|tenant|userId|flow|search|workingDirectory|workspaces|agents)$/,
  path: /directory|workspace|^file$|path|^url/i,
};

export interface Request {
  route: string;
  /** For the parameters of its path, in order. */
  params: string[];
  query: Record<string, unknown>;
  body?: unknown;
}

/** As `METHOD /path/{id}`, without the console's files. Reads come first and deletions last, the deepest first. */
export async function routesOf(core: Core) {
  const door = openDoor(core, { host: "127.0.0.1", token: "none", noAuth: false, log: undefined, report() {} });
  addRoutes(door, await Promise.all(EXTENSIONS.flatMap(({ serve }) => serve?.() ?? [])), { proofKey: "none" });
  door.close();
  const isMiddleware = ({ method, path }) =>
    method === "ALL" && door.app.routes.some((other) => other.path === path && other.method !== "ALL");
  const routes = door.app.routes
    .filter((route) => !isMiddleware(route))
    .filter(({ path }) => !/^\/(ui\b.*)?$/.test(path))
    .map(({ method, path }) => `${method === "ALL" ? "POST" : method} ${path.replace(/:(\w+)(\{.*?\})?/g, "{$1}")}`);
  const rank = (route: string) =>
    route.startsWith("GET")
      ? 0
      : route.startsWith("DELETE")
        ? 100 - route.split("/").length
        : 1 + Number(route.endsWith("archive"));
  return [...new Set(routes)].sort((a, b) => rank(a) - rank(b));
}

/** Turns the id, wherever a text has it, into one of the same shape that names nothing. */
export function withTwinOf(id: string, text: string, tenant: string) {
  const [part] = /[0-9a-f]{8}(?!.*[0-9a-f]{8})|(?<=^[a-z]+_.*)\w{8}$/.exec(id) ?? [];
  return (part ? text.replaceAll(part, "01234567") : text).replaceAll("acme", tenant);
}

/** Whether an id is of the sort that a field of a query or a body could take. */
function fits(field: string, id: string) {
  // The ids that the Managed Agents door gives mean nothing to the other routes, but for an agent, an environment or a vault.
  if (/^(?!vlt)[a-z]+_/.test(id)) return /^(agent|environment)$/.test(field);
  const sort = id.includes("/") ? "path" : id.startsWith("acme") ? "name" : "id";
  return FIELDS[sort].test(field);
}

export class Walker {
  constructor(
    private readonly url: string,
    private readonly document,
  ) {}

  /** The least request that the route's description allows. */
  plain(route: string, params: string[]): Request {
    const { query, body } = this.#shapesOf(route);
    const made = BODIES[route]?.("none") ?? this.#example(body);
    return { route, params, query: this.#example(query), body: /^(GET|DELETE)/.test(route) ? undefined : made };
  }

  /** One for each place in the query or the body where `id` could go. */
  naming(route: string, params: string[], id: string): Request[] {
    const plain = this.plain(route, params);
    const { query, body } = this.#shapesOf(route);
    const filled = ({ properties = {} }) =>
      Object.entries(properties).flatMap(([name, { type }]) =>
        fits(name, id) ? [{ [name]: type === "array" ? [id] : id }] : [],
      );
    return [
      ...filled(query).map((field) => ({ ...plain, query: { ...plain.query, ...field } })),
      ...filled(body).map((field) => ({ ...plain, body: { ...Object(plain.body), ...field } })),
      ...(BODIES[route] ? [{ ...plain, body: BODIES[route](id) }] : []),
    ];
  }

  async send(token: string, { route, params, query, body }: Request) {
    const [method, pattern = ""] = route.split(" ");
    const left = [...params];
    const path = pattern.replace(/\{\w+\}/g, () => encodeURIComponent(left.shift() ?? "none"));
    const hangUp = new AbortController();
    const response = await fetch(`${this.url}${path}?${new URLSearchParams(query)}`, {
      method,
      headers: {
        authorization: `Bearer ${token}`,
        ...(!FORMS[route] && { "content-type": "application/json" }),
        accept: "application/json, text/event-stream",
      },
      body: FORMS[route]?.() ?? JSON.stringify(body),
      redirect: "manual",
      signal: hangUp.signal,
    });
    const isStream = response.headers.get("content-type")?.includes("event-stream");
    if (isStream) setTimeout(() => hangUp.abort(), STREAM_MS);
    let text = "";
    try {
      for await (const chunk of response.body ?? []) text += Buffer.from(chunk).toString();
    } catch (error) {
      if (!isStream) throw error;
    }
    // A call's input is shown as it will run.
    return { status: response.status, text: text.replace(/file_path"+:"+[^"]*/g, ""), isStream };
  }

  #shapesOf(route: string) {
    const [method = "", path = ""] = route.split(" ");
    const { parameters = [], requestBody } = this.document.paths[path]?.[method.toLowerCase()] ?? {};
    const inQuery = parameters.filter((each) => each.in === "query");
    const query = {
      type: "object",
      properties: Object.fromEntries(inQuery.map(({ name, schema }) => [name, schema])),
      required: inQuery.filter(({ required }) => required).map(({ name }) => name),
    };
    return { query, body: this.#resolved(requestBody?.content["application/json"]?.schema ?? { type: "object" }) };
  }

  #resolved(schema) {
    const inner = schema.$ref
      ? this.document.components.schemas[schema.$ref.split("/").at(-1)]
      : (schema.anyOf ?? schema.oneOf ?? schema.allOf)?.[0];
    return inner ? this.#resolved(inner) : schema;
  }

  #example(given, name = "") {
    const {
      type,
      enum: choices,
      const: only,
      properties = {},
      required = [],
      items,
      minimum = 1,
    } = this.#resolved(given);
    const kind = [type].flat()[0];
    if (choices ?? only) return only ?? choices.at(-1);
    if (kind === "object")
      return Object.fromEntries(required.map((key) => [key, this.#example(properties[key] ?? {}, key)]));
    if (kind === "array") return [this.#example(items ?? {})];
    if (kind === "integer" || kind === "number") return minimum;
    return kind === "boolean"
      ? false
      : ({ workingDirectory: ".", agent: "default", path: "notes.txt" }[name] ?? "something");
  }
}
