// One job from start to end for each stock client, on a server that is killed in the middle.
import { spawnSync } from "node:child_process";
import { expect, it } from "vitest";
import { cliSetup, serveCli, startProcess } from "../support/cli.js";
import { cleanEnv } from "../support/engine.js";
import { findProgram } from "../support/programs.js";
import { bash, calls } from "../support/runtime.js";
import { outline, resultsIn, serve, serveRepositories } from "./support.js";

const REPOSITORY_TOKEN = "repository-token-0123456789";
const API_SECRET = "ledger-secret-0123456789";

function findPython() {
  const python = process.env.LONGREIN_TEST_PYTHON ?? "python3";
  if (spawnSync(python, ["-c", "import anthropic.resources.beta.sessions"]).status === 0) return python;
  const lack = "LONGREIN_TEST_PYTHON names no Python that has the anthropic package";
  if (process.env.CI) throw new Error(`${lack}, and CI skips nothing.`);
  console.warn(`\n*** SKIPPING the stock Python client: ${lack}. ***\n`);
  return undefined;
}

it.skipIf(!findProgram("bwrap"))("carries each stock client through a whole job", { timeout: 180_000 }, async () => {
  const git = await serveRepositories(REPOSITORY_TOKEN);
  const ledger = await serve(({ headers }, response) =>
    response.end(headers["x-key"] === API_SECRET ? "ledger open" : "locked"),
  );
  const survey = [
    "pwd",
    "cat /mnt/session/uploads/sales.csv private/README.md",
    "touch /mnt/session/uploads/sales.csv 2>/dev/null || echo read-only",
    `curl -s -X POST -H "X-Key: $LEDGER_KEY" ${ledger.url}/entries; echo`,
    "{ env; cat private/.git/config; } | grep -c -e '-0123456789' || true",
  ];
  const replies = {
    "Greet me.": [{ text: ["Good ", "day."] }],
    "Look around.": [bash(survey.join("\n"))],
    "Write the report.": [
      calls("Write", { file_path: "/mnt/session/outputs/report.md", content: "May: 7\n" }),
      calls("exchange_rate", { currency: "NOK" }),
    ],
    "Talk for ever.": [{ text: "And so on", hang: true }],
  };
  const { options } = await cliSetup(
    ({ prompt, turn, toolResults }) => replies[prompt][turn] ?? resultsIn({ toolResults })[0],
  );
  const first = await serveCli(options);

  const env = cleanEnv({
    ANTHROPIC_BASE_URL: first.url,
    ANTHROPIC_API_KEY: first.token,
    REPOSITORY_URL: `${git.url}/private.git`,
    REPOSITORY_TOKEN,
    API_HOST: ledger.host,
    API_SECRET,
  });
  const python = findPython();
  const clients = [
    startProcess(process.execPath, ["--import", "tsx", "test/managed/scenario/client.ts"], { env }),
    ...(python ? [startProcess(python, ["test/managed/scenario/client.py"], { env })] : []),
  ];
  for (const client of clients) await client.waitFor(/waiting\n/);
  expect((await first.client.approvals.list({ status: "pending" })).items).toHaveLength(clients.length);

  first.child.kill("SIGKILL");
  await first.done;
  await serveCli(options, ["--port", new URL(first.url).port]);
  for (const client of clients) client.type("go on\n");

  for (const client of clients) {
    const { code, stdout, stderr } = await client.done;
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
    const { history, ...seen } = JSON.parse(stdout.replace("waiting\n", ""));
    expect(seen).toEqual({
      greeting: { previewed: "Good day.", said: "Good day.", stop: { type: "end_turn" } },
      survey: "/workspace\nmonth,total\nMay,7\nThe next draft.\nread-only\nledger open\n0",
      statusAfterKill: "idle",
      rate: "11.5",
      outputs: { "report.md": "May: 7\n" },
      interrupted: { previewed: "And so on", said: null, stop: { type: "end_turn" } },
      streamMatchesHistory: true,
      archived: true,
    });
    expect(outline(history.map((type) => ({ type }))).split(/(?<=idle) /)).toEqual([
      "user.message running ( message ) idle",
      "user.message running ( tool_use ) tool_result ( message ) idle",
      "user.message running ( tool_use ) idle",
      "user.tool_confirmation running tool_result ( custom_tool_use ) idle",
      "user.custom_tool_result running ( message ) idle",
      "user.message running ( user.interrupt ) idle",
    ]);
  }
});
