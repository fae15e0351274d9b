// A session's events, as the stock client sees them.
import Anthropic from "@anthropic-ai/sdk";
import { describe, expect, it } from "vitest";
import { startProcess } from "../support/cli.js";
import { DIALECTS, testDatabases } from "../support/databases.js";
import { cleanEnv } from "../support/engine.js";
import { compiledExample } from "../support/examples.js";
import { heldText } from "../support/held-text.js";
import { shared } from "../support/lifetime.js";
import { findProgram } from "../support/programs.js";
import { bash, calls } from "../support/runtime.js";
import {
  asking,
  asPrompted,
  custom,
  lastText,
  MODEL,
  message,
  ofType,
  outline,
  reader,
  resultsIn,
  serve,
  startDoor,
  TOOLSET,
} from "./support.js";

const SECRET = `whsec_${Buffer.from("a key to sign with").toString("base64")}`;
const HOOKED = [
  "session.created",
  "session.status_run_started",
  "session.status_idled",
  "session.requires_action",
  "session.archived",
];
const text = (words: string) => ({ type: "user.message", content: [{ type: "text", text: words }] });
const confirm = (tool_use_id: string, result = "allow", more = {}) => ({
  type: "user.tool_confirmation",
  tool_use_id,
  result,
  ...more,
});
const result = (custom_tool_use_id: string, words: string) => ({
  type: "user.custom_tool_result",
  custom_tool_use_id,
  content: [{ type: "text", text: words }],
});
const awaited = (events) => events.at(-1).stop_reason.event_ids;
const refusal = (status: number, error_code: string) => ({ status, error: { error: { details: { error_code } } } });

const databases = testDatabases();

describe.skipIf(!findProgram("bwrap"))("a session", () => {
  /** Replies that JSON cannot say, by their prompts. */
  const special = new Map();
  const door = shared(async () => {
    const receiver = await serve((_request, response) => response.end());
    const started = await startDoor({
      script: (request) => special.get(request.prompt)?.shift() ?? asPrompted(request),
      // The other files run sessions on SQLite.
      databaseUrl: DIALECTS.includes("postgres") ? await databases.newUrl() : undefined,
      prices: { [MODEL]: { input: 1000, output: 0 } },
      webhooks: [{ url: receiver.url, secretEnv: "HOOK_SECRET", events: HOOKED }],
      env: { HOOK_SECRET: SECRET },
    });
    return Object.assign(started, { receiver });
  });

  it("streams a turn with previews, and lists the same events", async () => {
    const { beta, model, client } = door();
    const previews = { event_deltas: ["agent.message", "agent.thinking"] };
    const session = await door().session({ system: "Be brief." }, { title: "First" }, previews);
    expect(await session.history()).toEqual([]);
    const held = heldText("Hel", "lo.");
    special.set("Greet me.", [{ thinking: "Hm.", text: held.text }]);

    const [sent] = await session.send(text("Greet me."));
    expect((await beta.sessions.retrieve(session.id)).status).toBe("running");
    const early = await session.until("event_delta");
    await expect(beta.sessions.archive(session.id)).rejects.toMatchObject(refusal(400, "session_running"));
    await expect(beta.sessions.delete(session.id)).rejects.toMatchObject(refusal(400, "session_running"));
    held.release();
    const events = [...early, ...(await session.until())];

    expect(outline(events)).toBe(
      "user.message running ( event_start thinking event_start event_delta event_delta message ) usage idle:end_turn",
    );
    const [said] = ofType(events, "agent.message");
    expect(ofType(events, "event_delta").map(({ event_id, delta }) => [event_id, delta.content.text])).toEqual([
      [said.id, "Hel"],
      [said.id, "lo."],
    ]);
    expect(events[0]).toEqual(sent);
    expect(ofType(events, "span.model_request_end")).toMatchObject([
      { model_request_start_id: events[2].id, is_error: false, model_usage: { input_tokens: 10, output_tokens: 5 } },
    ]);
    const stored = events.filter(({ type }) => !type.startsWith("event_"));
    expect(await session.history()).toEqual(stored);
    expect(await session.history({ order: "desc", types: ["user.message", "agent.message"] })).toEqual([said, sent]);
    expect(await session.history({ "created_at[gt]": stored.at(-1).processed_at })).toEqual([]);
    expect(await beta.sessions.retrieve(session.id)).toMatchObject({
      status: "idle",
      usage: { input_tokens: 10, output_tokens: 5, list_cost: { amount: "1", currency: "USD" } },
    });
    expect(model.requests.at(-1)).toMatchObject({
      model: MODEL,
      toolNames: [],
      system: expect.stringContaining("Be brief."),
    });
    expect(await client.threads.get(session.threadId)).toMatchObject({ title: "First", agent: session.agent.id });

    // A stream that opens after a quick turn has ended gets that turn, and the next one does not.
    const other = await beta.sessions.create({
      agent: session.agent.id,
      environment_id: session.environment_id,
      initial_events: [text("One.")],
    });
    const [run] = (await client.threads.runs(other.id.replace("sesn_", ""))).items;
    await client.runs.wait(run.runId);
    await door().core.store.db.updateTable("managed_sessions").set({ mark_until: "9999" }).execute();
    expect(lastText(await reader(await beta.sessions.events.stream(other.id))())).toBe("One.");
    const next = reader(await beta.sessions.events.stream(other.id));
    await beta.sessions.events.send(other.id, { events: [text("Two.")] });
    expect(lastText(await next())).toBe("Two.");
    await beta.sessions.delete(other.id);
    expect(outline(await next("session.deleted"))).toBe("deleted");
  });

  it("runs the example", async () => {
    const { url, token } = door();
    special.set("Write a haiku about horses to /mnt/session/outputs/haiku.txt.", [
      calls("Write", { file_path: "/mnt/session/outputs/haiku.txt", content: "Hooves." }),
      "Written.",
    ]);
    const env = cleanEnv({ ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: token });
    const example = startProcess(process.execPath, [compiledExample("doors/managed-agents")], { env });
    expect(await example.done).toMatchObject({ code: 0, stdout: "Written.\nhaiku.txt: Hooves.\n" });
  });

  it("asks before a tool, takes the answer at either door, and tells webhooks", async () => {
    const { beta, client, receiver } = door();
    const session = await door().session({ tools: [asking("bash")] });
    const first = await session.turn(
      message(
        calls("Write", { file_path: "/workspace/a.txt", content: "a" }),
        calls("Bash", { command: "cat a.txt", timeout: 9000 }),
      ),
    );
    expect(outline(first)).toBe("user.message running ( tool_use ) tool_result ( tool_use ) idle:requires_action");
    const [written, asked] = ofType(first, "agent.tool_use");
    expect(written).toMatchObject({
      name: "write",
      evaluated_permission: "allow",
      evaluation: { type: "always_allow" },
    });
    expect(asked).toMatchObject({
      name: "bash",
      input: { command: "cat a.txt", timeout_ms: 9000 },
      evaluated_permission: "ask",
    });
    expect(awaited(first)).toEqual([asked.id]);

    const runner = await door().as("runner", ["run"]);
    await expect(runner.sessions.events.send(session.id, { events: [confirm(asked.id)] })).rejects.toMatchObject(
      refusal(403, "scope_missing"),
    );
    await expect(session.send(text("Lost?"), confirm(written.id))).rejects.toMatchObject(refusal(400, "not_awaited"));
    const approver = await door().as("approver", ["approve"]);
    const answer = await approver.sessions.events.send(session.id, { events: [confirm(asked.id)] });
    const second = await session.until();
    expect(outline(second)).toBe("user.tool_confirmation running tool_result ( message ) usage idle:end_turn");
    expect(second[2]).toMatchObject({ tool_use_id: asked.id, content: [{ text: "a" }], is_error: false });
    expect(await session.send(confirm(asked.id))).toEqual(answer.data);
    const conflict = await session.send(confirm(asked.id, "deny")).catch((error) => error);
    expect([conflict.status, conflict.headers.get("x-should-retry")]).toEqual([409, "false"]);

    await session.turn(message(bash("touch b.txt")));
    const [approval] = (await client.approvals.list({ threadId: session.threadId, status: "pending" })).items;
    await client.approvals.answer(approval.approvalId, { decision: "deny", reason: "Not today." });
    const denied = await session.until();
    expect(denied[0]).toMatchObject({ type: "user.tool_confirmation", result: "deny", deny_message: "Not today." });
    expect(ofType(denied, "agent.tool_result")).toMatchObject([{ is_error: true }]);
    expect(lastText(denied)).toContain("Not today.");

    // What the policy forbids stays so, and a prompt from the console is the session's too.
    await client.runs.create({
      threadId: session.threadId,
      prompt: JSON.stringify([calls("Read", { file_path: "/etc/hostname", offset: 2, limit: 3 })]),
    });
    expect(ofType(await session.until(), "agent.tool_use")).toMatchObject([
      {
        name: "read",
        input: { view_range: [2, 4] },
        evaluated_permission: "deny",
        evaluation: { evaluated_permission: { reason_code: "outside-workspace" } },
      },
    ]);

    await session.turn(message(bash("true")));
    expect(await beta.sessions.archive(session.id)).toMatchObject({
      status: "terminated",
      archived_at: expect.any(String),
    });
    await session.until("session.status_terminated");
    expect((await client.approvals.list({ threadId: session.threadId, status: "pending" })).items).toEqual([]);
    await expect(session.send(text("More."))).rejects.toMatchObject(refusal(400, "session_archived"));
    await expect(client.runs.create({ threadId: session.threadId, prompt: "More." })).rejects.toMatchObject({
      code: "session_archived",
    });

    const heard = () =>
      receiver.requests
        .map(({ body, headers }) => beta.webhooks.unwrap(body, { headers, key: SECRET }).data)
        .filter(({ id }) => id === session.id);
    await expect.poll(() => new Set(heard().map(({ type }) => type)), { timeout: 20_000 }).toEqual(new Set(HOOKED));
  });

  it("hands custom tools to the client, several at once, and after a confirmation", async () => {
    const tools = [custom("find"), custom("refund", { permission_policy: { type: "always_ask" } })];
    const session = await door().session({ tools });
    const three = ["a", "b", "c"].map((key) => ({ name: "find", input: { key } }));
    const first = await session.turn(
      message(calls("find", { wrong: 1 }), { toolCalls: three }, calls("refund", { key: "d" })),
    );
    const [a, b, c] = awaited(first);
    expect(ofType(first, "agent.custom_tool_use").map(({ id, input }) => [id, input.key])).toEqual([
      [a, "a"],
      [b, "b"],
      [c, "c"],
    ]);

    const rest = await session.turn(result(b, "B"));
    expect([outline(rest), awaited(rest)]).toEqual(["user.custom_tool_result idle:requires_action", [a, c]]);
    const second = await session.turn(result(a, "A"), result(c, "C"));
    expect(outline(second)).toBe(
      "user.custom_tool_result user.custom_tool_result running ( custom_tool_use ) idle:requires_action",
    );
    expect(resultsIn(door().model.requests.at(-1)).sort()).toEqual(["A", "B", "C"]);

    const [refund] = awaited(second);
    await expect(session.send(result(refund, "Early"))).rejects.toMatchObject(refusal(400, "not_awaited"));
    const third = await session.turn(confirm(refund), result(refund, "Refunded."));
    expect(outline(third)).toBe(
      "user.tool_confirmation running user.custom_tool_result ( message ) usage idle:end_turn",
    );
    expect(lastText(third)).toBe("Refunded.");

    const [open] = awaited(await session.turn(message(calls("find", { key: "e" }))));
    const cut = await session.turn({ type: "user.interrupt" });
    expect(outline(cut)).toBe("user.interrupt user.custom_tool_result usage idle:end_turn");
    expect(await session.send(result(open, "Late"))).toEqual([{ ...cut[1], is_error: true }]);
  });

  it("interrupts, and loses no message that was waiting its turn", async () => {
    const session = await door().session({ tools: [TOOLSET] }, {}, { event_deltas: ["agent.message"] });
    await session.send(message({ text: "Half", hang: true }));
    await session.until("event_delta");
    expect(outline(await session.turn({ type: "user.interrupt" }))).toBe("user.interrupt ) usage idle:end_turn");
    expect(outline(await session.turn({ type: "user.interrupt" }))).toBe("user.interrupt idle:end_turn");

    await session.send(message({ text: "Half", hang: true }));
    await session.until("event_delta");
    const instead = await session.turn({ type: "user.interrupt" }, text("Do this instead."));
    expect([ofType(instead, "session.error"), lastText(instead)]).toEqual([[], "Do this instead."]);

    await session.send(message(bash("sleep 60")));
    await session.until("agent.tool_use");
    special.set("Then this.", ["Done as well."]);
    const [queued] = await session.send(text("Then this."));
    const after = await session.turn({ type: "user.interrupt" });
    expect(ofType(after, "agent.tool_result")).toMatchObject([{ is_error: true }]);
    expect(lastText(after)).toBe("Done as well.");
    expect((await session.history()).filter(({ id }) => id === queued.id)).toEqual([
      { ...queued, processed_at: expect.any(String) },
    ]);

    // A client that got no answer sends its request again.
    special.set("Once.", [{ text: "Half", hang: true }]);
    const once = (headers) => door().beta.sessions.events.send(session.id, { events: [text("Once.")] }, { headers });
    expect(await once({})).toEqual(await once({ "x-stainless-retry-count": "1" }));
    await session.send({ type: "user.interrupt" });
  });

  it("reports a model's faults, and stops at its budget until that is raised", async () => {
    const { beta } = door();
    const budget = (amount: string) => ({ type: "limit", max_list_cost: { amount, currency: "USD" } });
    const session = await door().session({ tools: [TOOLSET] }, { budget: budget("50") });
    special.set("Overloaded.", [{ error: { status: 529 } }]);
    const passing = await session.turn(text("Overloaded."));
    expect(outline(passing)).toBe("user.message running ( ) error rescheduled running ( message ) usage idle:end_turn");
    expect(passing.slice(3, 5)).toMatchObject([
      { is_error: true },
      { error: { type: "model_overloaded_error", retry_status: { type: "retrying" } } },
    ]);

    const failed = await session.turn(message({ error: { status: 402, headers: { "x-should-retry": "false" } } }));
    expect(outline(failed)).toBe("user.message running error usage idle:retries_exhausted");
    expect(failed[2].error).toMatchObject({ type: "billing_error", retry_status: { type: "exhausted" } });

    const dear = { ...calls("Glob", { pattern: "*" }), usage: { inputTokens: 600, outputTokens: 1 } };
    special.set("Spend.", [dear]);
    const stopped = await session.turn(text("Spend."));
    expect(stopped.slice(-2)).toMatchObject([
      { usage: { list_cost: { amount: "61" } }, budget: budget("50") },
      { stop_reason: { type: "budget_reached" } },
    ]);
    await expect(session.send(text("More."))).rejects.toMatchObject(refusal(400, "budget_reached"));
    await expect(beta.sessions.update(session.id, { budget: budget("60") })).rejects.toBeInstanceOf(
      Anthropic.BadRequestError,
    );
    await beta.sessions.update(session.id, { budget: budget("100") });
    expect(outline(await session.until())).toBe("updated running ( message ) usage idle:end_turn");
  });

  it("goes on after a restart, both in the middle of a turn and with a message behind a confirmation", async () => {
    const [working, waiting] = [await door().session(), await door().session({ tools: [asking("bash")] })];
    special.set("Slowly.", [{ thinking: "Hm.", text: "Half", hang: true }]);
    await working.send(text("Slowly."));
    await working.until("agent.thinking");
    const [call] = awaited(await waiting.turn(message(bash("echo ran"))));
    await door().restart();

    await waiting.send(text("And then this."));
    const until = reader(await door().beta.sessions.events.stream(waiting.id));
    expect(awaited(await until())).toEqual([call]);
    await waiting.send(confirm(call));
    while ((await until()).at(-1).stop_reason.type !== "end_turn");
    expect(ofType(await waiting.history(), "agent.tool_result")).toMatchObject([{ content: [{ text: "ran" }] }]);
    expect(door().model.requests.some((request) => request.text.includes("And then this."))).toBe(true);

    await expect
      .poll(async () => outline(await working.history()), { timeout: 30_000 })
      .toBe("user.message running ( thinking ) rescheduled running ( message ) usage idle:end_turn");
  });
});
