import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import Anthropic from "@anthropic-ai/sdk";
import { INIT, shell } from "../support/git.js";
import { whenDone } from "../support/lifetime.js";
import { scratchFolder } from "../support/scratch.js";
import { startTestServer, type TestServerOptions } from "../support/server.js";

export const MODEL = "claude-sonnet-4-6";
export const TOOLSET = { type: "agent_toolset_20260401" } as const;
export const asking = (name: string) => ({
  ...TOOLSET,
  configs: [{ name, permission_policy: { type: "always_ask" } }],
});
export const custom = (name: string, more = {}) => ({
  type: "custom",
  name,
  description: "Looks something up.",
  input_schema: { type: "object", properties: { key: { type: "string" } }, required: ["key"] },
  ...more,
});

/** Without what the engine adds for the model. */
export const resultsIn = ({ toolResults }) =>
  toolResults.map(({ text }) => text.replace(/\s*<system-reminder>.*/s, ""));

/** A prompt that is a JSON list gives the model its replies. After those it repeats its last results, or the prompt. */
export function asPrompted({ prompt, turn, toolResults }) {
  const replies = /^\[[{"]/.test(prompt) ? JSON.parse(prompt) : [];
  return replies[turn] ?? (resultsIn({ toolResults }).join(" | ") || prompt);
}

export const message = (...replies: unknown[]) => ({
  type: "user.message",
  content: [{ type: "text", text: JSON.stringify(replies) }],
});

export const stockClient = (url: string, apiKey: string) =>
  new Anthropic({ baseURL: url, apiKey, authToken: null, maxRetries: 0 });

/** The short names of docs/managed-agents.md. */
export function outline(events) {
  const nameOf = ({ type, stop_reason }) =>
    ({ "span.model_request_start": "(", "span.model_request_end": ")" })[type] ??
    (stop_reason ? `idle:${stop_reason.type}` : type.replace(/^(agent\.|session\.(status_)?)/, ""));
  return events.map(nameOf).join(" ");
}

export const ofType = (events, type: string) => events.filter((event) => event.type === type);
export const lastText = (events) => ofType(events, "agent.message").at(-1).content[0].text;

/** Reads a stream in stretches. Breaking out of a `for await` would close it. */
export function reader(stream) {
  const iterator = stream[Symbol.asyncIterator]();
  whenDone(() => stream.controller.abort());
  return async (type = "session.status_idle") => {
    const events = [];
    while (events.at(-1)?.type !== type) {
      const { value, done } = await iterator.next();
      if (done) throw new Error(`The stream ended before ${type}: ${outline(events)}`);
      events.push(value);
    }
    return events;
  };
}

export async function startDoor(options: TestServerOptions = {}) {
  const server = await startTestServer({ script: asPrompted, ...options });
  const { beta } = stockClient(server.url, server.token);
  const environment = await beta.environments.create({ name: "plain" });
  return Object.assign(server, {
    beta,
    environment,
    /** A stock client with a new token. */
    async as(name: string, scopes: string[], more = {}) {
      return stockClient(server.url, (await server.client.tokens.create({ name, scopes, ...more })).token).beta;
    },
    /** A session of a new agent, with a stream that is open. */
    async session(agentFields = {}, sessionFields = {}, streamFields = {}) {
      const agent = await beta.agents.create({ name: "Helper", model: MODEL, ...agentFields });
      const session = await beta.sessions.create({ agent: agent.id, environment_id: environment.id, ...sessionFields });
      const { id } = session;
      const until = reader(await beta.sessions.events.stream(id, streamFields));
      const send = async (...events) => (await beta.sessions.events.send(id, { events })).data;
      return {
        ...session,
        threadId: id.replace("sesn_", ""),
        until,
        send,
        turn: (...events) => send(...events).then(() => until()),
        history: async (query = {}) => (await beta.sessions.events.list(id, query)).data,
      };
    },
  });
}

/** On loopback, until the test ends. It notes each request. */
export async function serve(answer) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await buffer(request);
    requests.push({ method: request.method, url: request.url, headers: request.headers, body: body.toString() });
    await answer(request, response, body);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  whenDone(() => void server.close().closeAllConnections());
  const host = `127.0.0.1:${server.address().port}`;
  return { host, url: `http://${host}`, requests };
}

/** Git's own HTTP server, with `/private.git`, which wants the token, and `/public.git`. Both have a branch `next`. */
export async function serveRepositories(token: string) {
  const root = scratchFolder({ "work/README.md": "The first draft.\n" });
  const first = shell(join(root, "work"), `${INIT}; git rev-parse HEAD`);
  shell(
    join(root, "work"),
    "git checkout -qb next; echo 'The next draft.' > README.md; git commit -qam next; git checkout -q main",
  );
  shell(root, "git clone -q --bare work private.git; git clone -q --bare work public.git");
  const site = await serve(({ method, url, headers }, response, input) => {
    const password = Buffer.from(headers.authorization?.slice(6) ?? "", "base64")
      .toString()
      .split(":")[1];
    if (url.startsWith("/private") && password !== token)
      return response.writeHead(401, { "www-authenticate": "Basic" }).end();
    const [PATH_INFO, QUERY_STRING = ""] = url.split("?");
    const env = {
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: "1",
      REQUEST_METHOD: method,
      CONTENT_TYPE: headers["content-type"],
      HTTP_CONTENT_ENCODING: headers["content-encoding"],
      PATH_INFO,
      QUERY_STRING,
    };
    const output = execFileSync("git", ["http-backend"], { env, input, stdio: "pipe" });
    const head = output.subarray(0, output.indexOf("\r\n\r\n")).toString();
    const { Status = "200", ...fields } = Object.fromEntries(head.split("\r\n").map((line) => line.split(": ")));
    response.writeHead(Number.parseInt(Status, 10), fields).end(output.subarray(head.length + 4));
  });
  return { ...site, first };
}
