import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { cliSetup, jsonLines, runCli, serveCli, startCliInTerminal } from "../support/cli.js";
import { findProgram } from "../support/programs.js";

const python = findProgram("python3") ?? "";
const writes = (name: string) => ({ toolCalls: [{ name: "Write", input: { file_path: name, content: "written\n" } }] });
const CTRL_C = "\u0003";
const CTRL_D = "\u0004";

describe.skipIf(!python)("in a terminal", () => {
  it("run asks approvals and questions, and withdraws a prompt that someone else answers", async () => {
    const choices = ["Red", "Blue"].map((label) => ({ label, description: label }));
    const questions = [{ question: "Which colour?", header: "Colour", options: choices, multiSelect: false }];
    const asks = { toolCalls: [{ name: "AskUserQuestion", input: { questions } }] };
    const { model, cwd, options } = await cliSetup([writes("a.txt"), writes("b.txt"), asks, "Finished."]);
    const run = startCliInTerminal(python, ["run", "Go", "--agent", "careful"], options);

    await run.waitFor(/\+written[\s\S]*Approve\?/);
    run.type("n not that name\r");
    await run.waitFor(/b\.txt[\s\S]*Approve\?/);
    const [{ approvalId }] = jsonLines((await runCli(["approvals", "--json"], options)).stdout);
    await runCli(["approvals", "approve", approvalId], options);
    await run.waitFor(/No answer is needed any more[\s\S]*2\. Blue[\s\S]*Answer/);
    run.type("2\r");

    expect(await run.done).toMatchObject({ code: 0, stdout: expect.stringContaining("Finished.") });
    expect(["a.txt", "b.txt"].map((name) => existsSync(join(cwd, name)))).toEqual([false, true]);
    expect(model.requests[1]?.toolResults[0]?.text).toContain("not that name");
    expect(model.requests[3]?.toolResults[0]?.text).toContain("Blue");
  });

  it("chat streams, approves with the diff, survives Ctrl-C and takes a paste as one message", async () => {
    const script = [
      writes("a.txt"),
      "Made it.",
      { text: "A long story", hang: true as const },
      writes("b.txt"),
      "Read.",
    ];
    const { model, cwd, options } = await cliSetup(script);
    const chat = startCliInTerminal(python, ["chat", "--agent", "careful"], options);
    const say = (text: string) => chat.waitFor(/^> /m).then(() => chat.type(`${text}\r`));

    await say("Make a file");
    await chat.waitFor(/\+written[\s\S]*Approve\?/);
    chat.type("y\r");
    await chat.waitFor(/Made it\.[\s\S]*Done/);
    await say("Tell a story");
    await chat.waitFor(/A long story/);
    chat.type(CTRL_C);
    await chat.waitFor(/Cancelled/);
    await say("Make another");
    await chat.waitFor(/Approve\?/);
    chat.type(CTRL_C);
    await chat.waitFor(/Cancelled/);
    await say("\u001b[200~line one\rline two\u001b[201~");
    await chat.waitFor(/Read\.[\s\S]*^> /m);
    chat.type(CTRL_D);

    expect(await chat.done).toMatchObject({ code: 0, stdout: expect.stringContaining("longrein chat --thread") });
    expect(readFileSync(join(cwd, "a.txt"), "utf8")).toBe("written\n");
    expect(existsSync(join(cwd, "b.txt"))).toBe(false);
    expect(model.requests.at(-1)?.prompt).toContain("line one\nline two");
    expect(model.requests.at(-1)?.text).toContain("Make a file");
  });

  it("chat joins a thread that began over HTTP, and answers the approval that it waits for", async () => {
    const { cwd, options } = await cliSetup([writes("a.txt"), "Made it."]);
    const { client } = await serveCli(options);
    const { threadId } = await client.threads.create({ workingDirectory: cwd, agent: "careful" });
    const { runId } = await client.runs.create({ threadId, prompt: "Begun elsewhere" });
    const chat = startCliInTerminal(python, ["chat", "--thread", threadId], options);

    await chat.waitFor(/Begun elsewhere[\s\S]*Approve\?/);
    chat.type("y\r");
    await chat.waitFor(/Made it\.[\s\S]*^> /m);
    chat.type(CTRL_C);

    expect((await chat.done).code).toBe(130);
    expect((await client.runs.get(runId)).status).toBe("completed");
  });
});

it("chat takes each line of a pipe as a message", async () => {
  const { options } = await cliSetup(({ prompt }) => `You said ${prompt}`);
  const result = await runCli(["chat"], { ...options, input: "one\r\n\r\ntwo" });
  expect(result).toMatchObject({ code: 0, stdout: "You said one\nYou said two\n" });
});
