import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { createClient } from "../../src/client/index.js";
import type { Script } from "../../src/testing/index.js";
import { startCli } from "../support/cli.js";
import { cleanEnv, collect, scriptedModel } from "../support/engine.js";
import { payloads } from "../support/runtime.js";
import { scratchFolder } from "../support/scratch.js";

export const TOKEN = "cluster-token-0123456789";

/** A command that notes its start in `log`, and then runs until the test makes the file `go`. */
export const UNTIL_GO = "echo first >> log; until [ -e go ]; do sleep 0.05; done";

/** Real processes, each with a home of its own, that share only a database, workspaces and checkpoints. */
export async function startCluster(databaseUrl: string, script: Script, engines = {}) {
  const model = await scriptedModel(script);
  const root = scratchFolder({ "app/README.md": "An app.\n" });
  const shared = {
    ...model.env,
    LONGREIN_DATABASE_URL: databaseUrl,
    LONGREIN_CHECKPOINTS_PATH: scratchFolder(),
    LONGREIN_TOKEN: TOKEN,
    WORKSPACES_ROOT: root,
  };
  const start = (...args: string[]) => {
    const home = scratchFolder({ "longrein.yaml": JSON.stringify({ engines: { spare: 0, ...engines } }) });
    const node = startCli(args, { cwd: home, env: cleanEnv({ ...shared, LONGREIN_HOME: home }) });
    // A process that was left paused could not obey its SIGTERM.
    onTestFinished(() => void node.child.kill("SIGCONT"));
    return node;
  };
  const inWorkspace = (name: string) => join(root, "app", name);

  async function serve(...flags: string[]) {
    const node = start("serve", "--port", "0", ...flags);
    const [, url = ""] = await node.waitFor(/listening on (http:\S+)\n/);
    const client = createClient({ baseUrl: url, token: TOKEN });
    return {
      ...node,
      url,
      client,
      async start(prompt: string, { agent, threadId, ...request }: Record<string, string> = {}) {
        threadId ??= (await client.threads.create({ workingDirectory: "app", agent })).threadId;
        return client.runs.create({ threadId, prompt, ...request });
      },
      async next(runId: string, type: string) {
        for await (const event of client.runs.events(runId)) if (event.type === type) return event.payload;
        throw new Error(`The run ended without ${type}.`);
      },
      async finish(runId: string) {
        const events = await collect(client.runs.events(runId));
        expect(events.map(({ seq }) => seq)).toEqual([...events.keys()]);
        return { ...(await client.runs.get(runId)), events, of: (type: string) => payloads(events, type) };
      },
    };
  }

  return {
    model,
    serve,
    async worker() {
      const node = start("worker");
      await node.waitFor(/worker is ready/);
      return node;
    },
    log: () => readFileSync(inWorkspace("log"), "utf8"),
    untilLogged: () => expect.poll(() => existsSync(inWorkspace("log")), { timeout: 60_000 }).toBe(true),
    go: () => writeFileSync(inWorkspace("go"), ""),
  };
}
