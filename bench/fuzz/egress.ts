import { deepEqual, equal, match, ok } from "node:assert/strict";
import { IncomingMessage } from "node:http";
import { isIP, Socket } from "node:net";
import { posix } from "node:path";
import { unescape as percentDecoded } from "node:querystring";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { type Intent, intentOf } from "../../src/box/egress/intent.js";
import { Mask } from "../../src/box/egress/mask.js";
import { isUnder } from "../../src/box/egress/prefix.js";
import { Refusal } from "../../src/box/egress/refusal.js";
import { repositoryOf } from "../../src/box/egress/repositories.js";
import { originsAt } from "../../src/box/egress/swaps.js";
import { goesDirect } from "../../src/network/operator-proxy.js";
import { canonicalHost, isAllowedHost, isLoopbackHost, isPrivateHost, portOf } from "../../src/util/hosts.js";
import { seeded } from "./mutate.js";
import { SECRET, startProxy } from "./proxy-rig.js";
import { asJson, shared, type Target } from "./target.js";

const proxy = shared(startProxy);
const SHOP = "http://forge.test/team/shop";
const PATH_TOKENS = ["/", "../", "%2e", "%2f", "%25", "%5c", ";", ".git", "/info/refs", "/info/lfs/", "%c0"];
const HOST_TOKENS = [".", "@", ":", "::", "[", "0x", "%", "1", "\u3002", "inside.", ".allowed.test", "localhost"];

export const packet = (text: string): string => (Buffer.byteLength(text) + 4).toString(16).padStart(4, "0") + text;

function request(line: string, headers: string[] = [], body?: string): string {
  const length = body === undefined ? [] : [`Content-Length: ${body.length}`];
  return [`${line} HTTP/1.1`, "Host: forge.test", "Connection: close", ...headers, ...length, "", body].join("\r\n");
}

function inPieces(bytes: Buffer): Buffer[] {
  const random = seeded(bytes.length);
  const pieces: Buffer[] = [];
  for (let at = 0; at < bytes.length; at += pieces.at(-1)?.length ?? 1)
    pieces.push(bytes.subarray(at, at + 1 + random(at < 500 ? 12 : 9000)));
  return pieces;
}

/** What the proxy makes of a POST that comes in pieces. The body that it would send on must be the one that it got. */
export async function intentOfPost(path: string, type: string, body: Buffer): Promise<Intent | undefined> {
  const isPacked = body.length % 2 === 0;
  const message = Object.assign(new IncomingMessage(new Socket()), { method: "POST", complete: true });
  message.headers = { "content-type": type, ...(isPacked && { "content-encoding": "gzip" }) };
  for (const piece of [...inPieces(isPacked ? gzipSync(body) : body), null]) message.push(piece);
  try {
    const read = await intentOf(message, new URL(SHOP + path));
    ok(read.body && body.equals(await buffer(read.body.whole())), "The body was changed.");
    return read.intent;
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

export const EGRESS: Target[] = [
  {
    name: "proxy",
    samples: [
      request(`GET ${SHOP}.git/info/refs?service=git-upload-pack`, ["Accept-Encoding: gzip"]),
      request(`DELETE ${SHOP}/issues/1`, ["X-HTTP-Method-Override: GET"]),
      request(
        `POST ${SHOP}.git/git-upload-pack`,
        ["Content-Type: application/x-git-upload-pack-request"],
        `${packet("command=ls-refs\n")}0000`,
      ),
      `${request(`GET ${SHOP}/a`, ["Transfer-Encoding: chunked"])}3\r\nabc\r\n0\r\n\r\n`,
      request("CONNECT forge.test:80") + request("GET /team/shop/a"),
      request("CONNECT a.allowed.test:443") + request("GET /"),
      request("GET http://inside.allowed.test/"),
      request("GET http://a.allowed.test/socket", ["Connection: upgrade", "Upgrade: websocket"]),
    ],
    tokens: [...PATH_TOKENS, ...HOST_TOKENS, "\r\n", "\r\nHost: other.test", "\r\nExpect: 100-continue", "PUT "],
    async run(text, folder) {
      const { answer, ways, signed } = await (await proxy(folder)).send(Buffer.from(text, "latin1"));
      ok(!answer.includes(SECRET), "The secret came back.");
      // Our own server always answers, so this would be a fault in the proxy passed off as the network's.
      ok(!answer.startsWith("HTTP/1.1 502") || /socket hang up|ECONNRESET|EPIPE/.test(answer), answer);
      for (const { host, addresses } of ways) {
        match(host, /^forge\.test$|\.allowed\.test$/);
        deepEqual(addresses, [{ address: "192.0.2.1", family: 4 }]);
      }
      for (const { method, url = "", headers } of signed) {
        equal(headers.host, "forge.test");
        match(posix.normalize(percentDecoded(url.split("?")[0] ?? "")), /^\/team\/shop(\.git)?(\/|$)/);
        match(`${method} ${url}`, /^(GET|HEAD|OPTIONS) |^POST .*\/git-upload-pack$/);
      }
    },
  },
  {
    name: "host",
    samples: ["a.Example.org.:443", "[::ffff:127.0.0.1]:80", "0x7f.1", "fe80::1%eth0", "*.example.org", "10.0.0.0/8"],
    tokens: HOST_TOKENS,
    run(text) {
      const host = canonicalHost(text);
      goesDirect(new URL("https://a.example.org"), { NO_PROXY: text });
      originsAt([text], { host: "a.example.org", port: portOf(text) ?? 443 });
      ok(host || isPrivateHost(text), "What is no host must count as private.");
      ok(!isLoopbackHost(text) || isPrivateHost(text), "Loopback must count as private.");
      ok(!isAllowedHost(text, ["*.example.org"]) || host?.endsWith(".example.org"), "Another domain was allowed.");
      // The proxy judges the canonical form, and the policy judges that again.
      if (host && isIP(host)) equal(canonicalHost(host), host);
      if (host && isPrivateHost(text)) ok(isPrivateHost(host), "Its canonical form is not private.");
    },
  },
  {
    name: "credential-path",
    samples: ["/team/shop.git/info/refs", "/team/shop/a%20b/c", "/team/shop/info/lfs/objects/batch"],
    tokens: PATH_TOKENS,
    run(text) {
      const url = new URL(`http://forge.test/${text.slice(1)}`);
      repositoryOf(url);
      if (!isUnder(new URL(SHOP), url)) return;
      // As a server reads it that decodes twice, takes `\` for `/`, and drops `;parameters`.
      const read = percentDecoded(percentDecoded(url.pathname))
        .replaceAll("\\", "/")
        .replace(/;[^/]*/g, "");
      match(posix.normalize(read), /^\/team\/shop(\.git)?(\/|$)/);
    },
  },
  {
    name: "lfs-and-audit",
    samples: asJson(
      { operation: "download", objects: [{ oid: "a".repeat(64), size: 1 }], transfers: ["basic"] },
      { operation: "upload", objects: [{ oid: "b".repeat(64), size: 1 }], ref: { name: "refs/heads/a" } },
      { left: ["1.0.0"], right: ["2.1.0"] },
    ),
    tokens: ["upload", "download", "Operation", "objects", "1,", "["],
    tree: "json",
    async run(text) {
      const body = Buffer.from(text);
      const batch = await intentOfPost("/info/lfs/objects/batch", "application/vnd.git-lfs+json", body);
      if (batch?.kind === "read") equal(JSON.parse(text).operation, "download");
      const audit = await intentOfPost("/-/npm/v1/security/advisories/bulk", "application/json", body);
      if (audit?.kind === "read") ok(Object.values(JSON.parse(text)).every(Array.isArray), "A write passed as a read.");
    },
  },
  {
    name: "mask",
    samples: [`{"token":"${SECRET}","again":"Bearer ${SECRET}"}`],
    tokens: [SECRET, SECRET.slice(0, 9), "Bearer ", "é"],
    async run(text) {
      const bytes = Buffer.from(text);
      const masked = await buffer(Readable.from(inPieces(bytes)).pipe(new Mask([SECRET])));
      equal(masked.toString(), bytes.toString().replaceAll(SECRET, "*".repeat(SECRET.length)));
    },
  },
];
