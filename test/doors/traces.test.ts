import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { expect, it, onTestFinished } from "vitest";
import { cliSetup, serveCli } from "../support/cli.js";
import { bash, calls, startRuntime } from "../support/runtime.js";
import { firstEvent } from "../support/server.js";

const CALLER = { traceId: "4bf92f3577b34da6a3ce929d0e0e4736", spanId: "00f067aa0ba902b7" };
const traceparent = (flags = "01") => `00-${CALLER.traceId}-${CALLER.spanId}-${flags}`;
const until = (read) => expect.poll(read, { timeout: 60_000 });
const plain = ({ attributes }) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));

/** Takes OTLP over HTTP. While `hangs` is set, it answers nothing. */
async function startCollector() {
  const collector = { hangs: false, hung: 0, requests: [], spans: [], url: "" };
  const server = createServer(async (request, response) => {
    const body = await buffer(request);
    if (collector.hangs) return collector.hung++;
    collector.requests.push({ path: request.url, headers: request.headers, body });
    const isJson = request.headers["content-type"] === "application/json";
    for (const { resource, scopeSpans } of isJson ? JSON.parse(body.toString()).resourceSpans : [])
      for (const span of scopeSpans[0].spans)
        collector.spans.push({ ...span, resource: plain(resource), is: plain(span) });
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  collector.url = `http://127.0.0.1:${server.address().port}`;
  return collector;
}

/** Each span's name, with its children below it. A span that was sent twice counts once. */
function treeOf(spans, parentId: string, depth = 0) {
  const children = [
    ...new Map(spans.filter((span) => span.parentSpanId === parentId).map((span) => [span.spanId, span])).values(),
  ];
  return children
    .sort((a, b) => Number(BigInt(a.startTimeUnixNano) - BigInt(b.startTimeUnixNano)) || a.name.localeCompare(b.name))
    .flatMap(({ name, spanId }) => [
      " ".repeat(2 * depth) + name.replace(/^chat .+/, "chat MODEL"),
      ...treeOf(spans, spanId, depth + 1),
    ]);
}

it("makes one trace of a run, under the caller's, through a subagent, an approval and a kill", async () => {
  const collector = await startCollector();
  const script = [
    calls("Agent", {
      subagent_type: "general-purpose",
      description: "Look",
      prompt: "PRIVATE-task",
      run_in_background: false,
    }),
    calls("Read", { file_path: "a.txt" }),
    "PRIVATE-report",
    bash("touch PRIVATE-input"),
    { text: "PRIVATE-answer", usage: { inputTokens: 700, outputTokens: 9 } },
  ];
  const config = { agents: { default: { policy: "careful" } } };
  const { options } = await cliSetup(script, { config, files: { "a.txt": "PRIVATE-file" } });
  const manual = readFileSync("docs/traces.md", "utf8");
  const variables = Object.fromEntries(
    [...manual.matchAll(/^export (OTEL_\w+)=(\S+)$/gm)].map((match) => match.slice(1)),
  );
  Object.assign(options.env, variables, {
    OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
    OTEL_EXPORTER_OTLP_HEADERS: "x-key=a%20b",
  });
  const first = await serveCli(options);
  const { threadId } = await first.client.threads.create({ workingDirectory: "." });
  const { runId } = await first.client.runs.create(
    { threadId, prompt: "PRIVATE-prompt" },
    { traceparent: traceparent() },
  );
  const { approvalId } = (await firstEvent(first.client.runs.events(runId), "approval.requested")).payload;
  await until(() => collector.spans.map(({ name }) => name)).toContain("execute_tool Read");
  first.child.kill("SIGKILL");
  await first.done;

  const second = await serveCli(options);
  await second.client.approvals.answer(approvalId, { decision: "approve" });
  await until(() => collector.spans.map(({ name }) => name)).toContain("invoke_agent default");

  const { spans, requests } = collector;
  expect(treeOf(spans, CALLER.spanId).join("\n")).toBe(/```text\n(.*?)\n```/s.exec(manual)[1]);
  expect(new Set(spans.map(({ traceId }) => traceId))).toEqual(new Set([CALLER.traceId]));
  expect(spans.findLast(({ name }) => name.startsWith("chat")).is).toMatchObject({
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": "anthropic",
    "gen_ai.conversation.id": threadId,
    "gen_ai.usage.input_tokens": 700,
    "gen_ai.usage.output_tokens": 9,
  });
  expect(spans.find(({ name }) => name === "wait approval").is).toMatchObject({ "longrein.approval.by": "admin" });
  expect(spans[0].resource["service.name"]).toBe(variables.OTEL_SERVICE_NAME);
  expect(requests[0]).toMatchObject({ path: "/v1/traces", headers: { "x-key": "a b" } });
  expect(requests.map(({ body }) => body).join()).not.toContain("PRIVATE");
});

it("keeps spans for a collector that hangs, sends content when asked, and follows a caller that does not sample", async () => {
  const collector = await startCollector();
  const env = {
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${collector.url}/own`,
    OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true",
  };
  const world = await startRuntime(["Unseen.", calls("Read", { file_path: "/etc/hostname" }), "Refused."], { env });
  const { runs } = world.runtime;
  const unsampled = await runs.create(
    { threadId: await world.thread(), prompt: "Quiet" },
    { traceparent: traceparent("00") },
  );
  await runs.wait(unsampled.runId);
  collector.hangs = true;
  const { runId } = await runs.create({ threadId: unsampled.threadId, prompt: "Read it" }, { traceparent: "nonsense" });
  expect((await runs.wait(runId)).status).toBe("completed");
  await until(() => collector.hung).toBe(1);

  collector.hangs = false;
  await world.restart();
  await until(() => collector.spans).toHaveLength(4);

  const [tool, root] = ["execute_tool Read", "invoke_agent default"].map((wanted) =>
    collector.spans.find(({ name }) => name === wanted),
  );
  expect(new Set(collector.spans.map(({ is }) => is["longrein.run.id"]))).toEqual(new Set([runId]));
  expect(tool).toMatchObject({
    status: { code: 2 },
    is: { "error.type": "refused", "gen_ai.tool.call.arguments": '{"file_path":"/etc/hostname"}' },
  });
  expect(root.parentSpanId).toBeUndefined();
  expect(JSON.parse(root.is["gen_ai.input.messages"])).toEqual([
    { role: "user", parts: [{ type: "text", content: "Read it" }] },
  ]);
});

it("speaks protobuf when asked, and sends each span of a long run once", async () => {
  const collector = await startCollector();
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: `${collector.url}/`, OTEL_EXPORTER_OTLP_PROTOCOL: "http/protobuf" };
  const long = { text: Array(2100).fill("a ") };
  const world = await startRuntime([calls("ListDir", {}), long], { env });

  const { eventCount } = await world.run("Go");
  await world.runtime.close();

  expect(eventCount).toBeGreaterThan(2000);
  expect(collector.requests.map(({ headers }) => headers["content-type"])).toEqual(
    Array(2).fill("application/x-protobuf"),
  );
  const sent = Buffer.concat(collector.requests.map(({ body }) => body)).toString("latin1");
  expect(sent.match(/execute_tool ListDir|invoke_agent default/g).sort()).toEqual([
    "execute_tool ListDir",
    "invoke_agent default",
  ]);
});
