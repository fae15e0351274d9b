import { expect, it } from "vitest";
import { reduceRun } from "../../src/client/index.js";
import { startTestServer } from "../support/server.js";

it.each([
  ["a wrong key", { error: { status: 401 } }, "model_auth_failed", false],
  ["an overloaded model", { error: { status: 529 } }, "model_overloaded", true],
  ["the turn limit", { toolCalls: [{ name: "Glob", input: { pattern: "*" } }] }, "max_turns", false],
])("ends the stream with a failure of its own for %s", async (_, reply, code, retries) => {
  const server = await startTestServer({ script: () => reply, env: { LONGREIN_MODEL_RETRIES: "1" } });
  const { status, error, events } = await server.run("Go", { maxTurns: 2 });
  expect({ status, error }).toMatchObject({ status: "failed", error: { code } });
  expect(events.reduce(reduceRun, undefined)).toMatchObject({ status, error });
  expect(events.some(({ type }) => type === "run.retrying")).toBe(retries);
});
