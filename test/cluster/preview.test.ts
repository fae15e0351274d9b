import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { hasBoxes } from "../box/support.js";
import { APP, inBackground, through, untilPorts } from "../preview/app.js";
import { testDatabases } from "../support/databases.js";
import { hasPostgres } from "../support/postgres.js";
import { startCluster, TOKEN } from "./cluster.js";

const databases = testDatabases();

/** The ports of the apps that were started with this file, in any box on the machine. */
function runningApps(file: string) {
  return readdirSync("/proc").flatMap((pid) => {
    try {
      const [, script, port] = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
      return script === file ? [port] : [];
    } catch {
      return [];
    }
  });
}

it.skipIf(!hasPostgres || !hasBoxes)(
  "opens a worker's box through a server, leaves no dead link, and ends it for a rewind",
  async () => {
    const cluster = await startCluster(await databases.newUrl(), inBackground);
    const [server, holder] = await Promise.all([cluster.serve("--no-worker"), cluster.worker()]);
    const { threadId, workingDirectory } = await server.client.threads.create({ workingDirectory: "app" });
    const file = join(workingDirectory, "app.cjs");
    writeFileSync(file, APP);
    const run = async (prompt: string) => server.finish((await server.start(prompt, { threadId })).runId);
    const open = (url: string) => through(server.url, url, { authorization: `Bearer ${TOKEN}` });
    await run(`$ node ${file} 4100`);
    const [{ url }] = await untilPorts(server.client, threadId, [4100]);
    const app = open(url);
    const large = "x".repeat(5_000_000);
    expect((await app.post("/echo", large)).bytes.length).toBe(large.length);
    expect((await open(url.replace("4100-", "4101-")).get("/")).json().code).toBe("port_not_listening");
    const socket = app.socket({ origin: new URL(url).origin });
    await once(socket, "open");
    socket.send("hello");
    expect(String((await once(socket, "message"))[0])).toBe("hello from http://localhost:4100");

    // With another worker to choose, the next run still finds the first one's processes.
    await cluster.worker();
    await run(`$ node ${file} 4200`);
    await untilPorts(server.client, threadId, [4100, 4200]);

    holder.child.kill("SIGSTOP");
    const [stalled] = await Promise.all([app.get("/"), once(socket, "close")]);
    expect([stalled.status, stalled.json().code]).toEqual([503, "worker_unreachable"]);
    await untilPorts(server.client, threadId, []);
    await run(`$ node ${file} 4300`);
    holder.child.kill("SIGCONT");
    const [moved] = await untilPorts(server.client, threadId, [4300]);
    expect((await open(moved.url).get("/")).json().host).toBe("localhost:4300");
    // The first worker, on waking, has released its box.
    await expect.poll(() => runningApps(file), { timeout: 30_000 }).toEqual(["4300"]);

    // The server has no box, so it has the worker end this one before it answers.
    const [last] = (await server.client.threads.runs(threadId)).items;
    await server.client.runs.rewind(last.runId, { force: true });
    expect(runningApps(file)).toEqual([]);
    expect((await run("Go on.")).of("run.notice")).toEqual([
      { message: expect.stringMatching(/were lost, because the thread was rewound.*4300/) },
    ]);
  },
  180_000,
);
