// The real proxy in this process, with made-up names and a server of our own.
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { Questions } from "../../src/box/egress/questions.js";
import { messageOf } from "../../src/protocol/errors.js";
import { packet } from "../fuzz/egress.js";
import { startProxy } from "../fuzz/proxy-rig.js";
import { type Case, KiB, times, x } from "./case.js";
import type { Probes } from "./probes.js";

const get = (headers = ""): string => `GET http://a.allowed.test/ HTTP/1.1\r\nHost: a\r\n${headers}\r\n`;

function push(count: number): string {
  const commands = times(count, (i) => packet(`${"0".repeat(40)} ${"1".repeat(40)} refs/heads/branch-${i}`));
  const body = `${commands.join("")}0000`;
  const head = ["POST http://forge.test/team/shop/git-receive-pack HTTP/1.1", "Host: a"];
  const about = ["Content-Type: application/x-git-receive-pack-request", `Content-Length: ${body.length}`];
  return [...head, ...about, "", body].join("\r\n");
}

function answerOn(socket: Socket): Promise<string> {
  return new Promise((resolve) => {
    socket.once("data", (chunk) => resolve(String(chunk).slice("HTTP/1.1 ".length)));
    socket.once("close", () => resolve("Hung up"));
  });
}

/** The answer to `last`, while each of the `held` requests keeps its connection. */
async function ask(via: Probes, last: string, held: readonly string[] = []): Promise<string> {
  const proxy = await startProxy(via.workspace({ a: "" }));
  const dial = (): Socket => connect(proxy.path).on("error", () => {});
  const sockets: Socket[] = [];
  try {
    for (const request of held) {
      const socket = dial();
      sockets.push(socket);
      socket.write(request);
      await once(socket, "data").catch(() => {});
    }
    const socket = dial();
    sockets.push(socket);
    socket.write(last);
    // The gate of this proxy denies all, so a push that gets that far has been read.
    return (await answerOn(socket)).replace(/^403(?=.*was refused\. No\.)/s, "200");
  } finally {
    for (const socket of sockets) socket.destroy();
    await proxy.close();
  }
}

/** A POST whose body never comes. The proxy answers only its `Expect`. */
const STALLED = push(1).replace(/\r\n\r\n.*/s, "\r\nExpect: 100-continue\r\n\r\n");

async function questions(count: number): Promise<string> {
  const asking = new Questions(() => new Promise(() => {}));
  const all = times(count, (i) => asking.aboutHost(`${i}.test`, new AbortController().signal).then(String, messageOf));
  return Promise.race([...all, new Promise<string>((resolve) => setImmediate(resolve, "200"))]);
}

// biome-ignore format: one case a line
export const EGRESS: Case[] = [
  ["proxy: headers", 63 * KiB, 1000 * KiB, /^431|Hung up/, (n, via) => ask(via, get(`A: ${x(n)}\r\n`))],
  ["proxy: refs of a push", 30_000, 200_000, /could not be read/, (n, via) => ask(via, push(n))],
  ["proxy: connections", 1024, 1025, /Hung up/, (n, via) => ask(via, get(), times(n - 1, () => get()))],
  ["proxy: POSTs", 64, 65, /^429/, (n, via) => ask(via, push(1), times(n - 1, () => STALLED))],
  ["proxy: questions", 32, 1000, /32 requests already wait/, questions],
];
