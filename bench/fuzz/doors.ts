// A real server with no worker, so that nothing which it accepts is run, and no address that it stores is reached for.
import { ok } from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { Switchboard } from "../../src/box/switchboard.js";
import { isRecord, messageOf } from "../../src/protocol/errors.js";
import { openCore } from "../../src/runtime/open-core.js";
import { loadSettings } from "../../src/runtime/settings/index.js";
import { startServer } from "../../src/server/start.js";
import { asJson, jsonIn, shared, type Target } from "./target.js";

const TOKEN = "the-token-of-the-fuzzer";
const AS_ADMIN = `Authorization: Bearer ${TOKEN}`;
const PREVIEW = "3000-00000000-0000-4000-8000-000000000000";

/** Gives the start of the answer, or nothing if there is none within `patienceMs`. */
function exchange(port: number, bytes: Buffer, patienceMs: number): Promise<string> {
  const socket = connect(port, "127.0.0.1").on("error", () => {});
  socket.setTimeout(patienceMs, () => socket.destroy()).write(bytes);
  return new Promise<string>((resolve) => {
    socket.once("data", (chunk) => resolve(chunk.toString())).once("close", () => resolve(""));
  }).finally(() => socket.destroy());
}

const server = shared(async (folder) => {
  const [home, root] = [join(folder, "home"), join(folder, "root")];
  mkdirSync(root, { recursive: true });
  const faults: unknown[] = [];
  const onError = (error: unknown): void => void faults.push(error);
  const settings = loadSettings({ home, cwd: root, workspacesRoot: root, port: 0, env: { HOME: folder } });
  const core = await openCore(settings, { worker: false, onError });
  const started = await startServer(core, { token: TOKEN, onError });
  return {
    /** Throws for an answer that blames the server, and for a fault that it reports. */
    async ask(bytes: Buffer, patienceMs: number): Promise<string> {
      const answer = await exchange(Number(new URL(started.url).port), bytes, patienceMs);
      ok(faults.length === 0, faults.splice(0).map(messageOf).join());
      ok(!answer.startsWith("HTTP/1.1 500"), answer);
      return answer;
    },
    async close(): Promise<void> {
      await started.close();
      await core.close({ drainSeconds: 0 });
    },
  };
});

const switchboard = shared(async () => {
  const board = await Switchboard.start();
  const heard: string[] = [];
  const { dial } = board.connect((purpose, _pid, socket) => {
    heard.push(purpose);
    socket.destroy();
  });
  const [, port = "", token = ""] = /127\.0\.0\.1\/(\d+)" && echo "(\w+)/.exec(dial) ?? [];
  return { port: Number(port), token, heard, close: async (): Promise<void> => board.close() };
});

async function post(folder: string, path: string, body: string, type = "application/json"): Promise<void> {
  const head = [`POST ${path} HTTP/1.1`, "Host: localhost", AS_ADMIN, `Content-Type: ${type}`];
  const more = ["Accept: application/json, text/event-stream", `Content-Length: ${Buffer.byteLength(body)}`];
  const answer = await (await server(folder)).ask(Buffer.from([...head, ...more, "", body].join("\r\n")), 20_000);
  ok(answer, "There was no answer.");
}

function door(name: string, path: string, tokens: string[], ...samples: unknown[]): Target {
  return { name, tokens, samples: asJson(...samples), tree: "json", run: (text, folder) => post(folder, path, text) };
}

/** The whole of a request with no body. */
function requests(name: string, tokens: string[], ...samples: string[][]): Target {
  return {
    name,
    tokens: ["%", "%00", "%ff", "&", "=", "/", ".", "\r\n", ...tokens],
    samples: samples.map(([line, ...headers]) => [`GET ${line} HTTP/1.1`, ...headers, "", ""].join("\r\n")),
    async run(text, folder) {
      const answer = await (await server(folder)).ask(Buffer.from(text, "latin1"), 50);
      if (!text.includes(TOKEN)) ok(!answer.includes('"items"'), "A stranger got a list.");
    },
  };
}

const part = (name: string, content: string): string =>
  `--b\r\nContent-Disposition: form-data; name="files[]"; filename="${name}"\r\n\r\n${content}\r\n`;
const call = (name: string, input: object): object => ({
  jsonrpc: "2.0",
  id: 1,
  method: "tools/call",
  params: { name, arguments: input },
});
const inputSchema = { type: "object", properties: { a: { type: "string" } } };
let conversations = 0;

export const DOORS: Target[] = [
  requests(
    "session",
    [";", "longrein_", "\r\nX-Forwarded-Proto: https", "\r\nOrigin: null", "#"],
    ["/threads", "Host: localhost", "Cookie: longrein_a=c2Vzc2lvbjph.9999999999999.a", "Origin: http://localhost"],
    ["/session/oidc?next=/approvals", "Host: localhost", "Accept: text/html"],
    ["/session/oidc/callback?state=a&code=b", "Host: localhost", "Accept: text/html"],
  ),
  requests(
    "preview",
    [":", "@", "\\", "9"],
    ["/.longrein/enter?ticket=YWRtaW4.9999999999999.a&path=/a", `Host: ${PREVIEW}.localhost:80`],
    ["/a?b", `Host: ${PREVIEW}.localhost:80`, "Accept: text/html", "Cookie: longrein_preview=a.1.b"],
    ["/a", "Host: localhost", `Longrein-Preview: ${PREVIEW}`, AS_ADMIN, "Connection: upgrade", "Upgrade: websocket"],
  ),
  requests(
    "query",
    ["[]", "&limit=1", "&cursor=", "&page=", "&metadata.", "9", "-"],
    ...[
      "/threads?limit=5&search=a&metadata.a=b&metadata[c]=d&cursor=WyJhIiwiYiJd",
      "/usage?groupBy=day&from=2027-01-01",
      "/automations/a/runs?only=ignored",
      "/vaults?limit=2",
      "/v1/sessions?limit=5&created_at[gt]=2027-01-01T00:00:00Z&statuses[]=idle&beta=true",
      "/v1/agents/agent_a/versions?page=WyJhIiwiYiJd",
      "/v1/files?limit=5",
    ].map((path) => [path, "Host: localhost", AS_ADMIN]),
  ),
  {
    name: "ag-ui",
    samples: asJson({
      runId: "a",
      state: { a: 1 },
      context: [{ description: "a", value: "b" }],
      tools: [{ name: "pick", description: "Picks.", parameters: inputSchema }],
      messages: [
        { id: "a", role: "tool", toolCallId: "a", content: "A" },
        { id: "b", role: "user", content: "Go" },
        {
          id: "c",
          role: "user",
          content: [{ type: "image", source: { type: "data", mimeType: "image/png", value: "YWJj" } }],
        },
      ],
    }),
    tokens: ["resume", "assistant", "system", "url", "text"],
    tree: "json",
    run(text, folder) {
      const input = jsonIn(text);
      // A conversation that is at work would make its next message wait.
      return post(
        folder,
        "/ag-ui",
        isRecord(input) ? JSON.stringify({ threadId: `${conversations++}`, ...input }) : text,
      );
    },
  },
  door(
    "mcp",
    "/mcp",
    ["initialize", "tools/list", "../", "get_run", "threadId"],
    call("start_run", { prompt: "Go", workingDirectory: "." }),
    call("send_message", { runId: "a", prompt: "Go" }),
  ),
  door("thread", "/threads", ["../", "overrides", "agent", "tools"], {
    title: "A",
    userId: "a",
    metadata: { a: "b" },
    overrides: { systemPrompt: "A", tools: ["Read"], clientTools: [{ name: "a", description: "A", inputSchema }] },
  }),
  door("stored-agent", "/agents", ["model", "skills", "{a,b}", "(", "*"], {
    name: "a",
    description: "A",
    tools: ["Read", "Bash"],
    maxTurns: 3,
    policy: { extends: "standard", rules: [{ pattern: "Bash", command: "git *", path: "a/**", tier: "confirm" }] },
  }),
  door("v1-agent", "/v1/agents", ["custom", "mcp_toolset", "always_ask", "type"], {
    name: "A",
    model: { id: "claude-sonnet-4-5" },
    system: "A",
    metadata: { a: "b" },
    tools: [
      { type: "agent_toolset_20260401", configs: [{ name: "bash", permission_policy: { type: "always_ask" } }] },
      { type: "custom", name: "pick", description: "Picks.", input_schema: inputSchema },
    ],
  }),
  door("v1-environment", "/v1/environments", ["*.", ".", ":", "unrestricted", "-"], {
    name: "A",
    config: {
      type: "cloud",
      networking: { type: "limited", allowed_hosts: ["a.test"], allow_package_managers: true },
      packages: { npm: ["a@1"], pip: ["b==2"] },
    },
  }),
  {
    name: "v1-skill",
    samples: [`${part("a/SKILL.md", "---\nname: a\ndescription: A\n---\nDo it.\n")}${part("a/b/c.txt", "C")}--b--\r\n`],
    tokens: ["/", "../", "./", "a", ".zip", "%00", "a/", part("a/b", "B"), part("a/b/c.txt", "D")],
    run: (text, folder) => post(folder, "/v1/skills", text, "multipart/form-data; boundary=b"),
  },
  {
    name: "box-call",
    samples: ["TOKEN command 12\nls"],
    tokens: [" ", "\n", "TOKEN"],
    async run(text, folder) {
      const { port, token, heard } = await switchboard(folder);
      const socket = connect(port, "127.0.0.1").on("error", () => {});
      await once(socket.resume().end(text.replaceAll("TOKEN", token)), "close").catch(() => {});
      ok(heard.splice(0).length === 0 || /^TOKEN[ \n]/.test(text), "A call with no token was taken.");
    },
  },
];
