import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { cliSetup, startCliInTerminal } from "../support/cli.js";
import { findProgram } from "../support/programs.js";
import { calls } from "../support/runtime.js";

const python = findProgram("python3") ?? "";
const look = calls("ListDir", {});

describe.skipIf(!python)("the controls in a terminal", () => {
  it("chat completes, plans, takes an edit, lists to-dos, goes on past its limit and compacts", async () => {
    const todos = [{ content: "Write a", status: "in_progress", activeForm: "Writing a" }];
    const script = [
      "Greeted.",
      calls("ProposePlan", { plan: "First plan" }),
      calls("ProposePlan", { plan: "Second plan" }),
      calls("TodoWrite", { todos }),
      calls("Write", { file_path: "a", content: "x" }),
      "Written.",
    ];
    const files = {
      ".claude/commands/greet.md": "GREET $ARGUMENTS",
      ".claude/commands/plan.md": "Mine",
      "src/my cart.js": "",
    };
    const { model, cwd, options } = await cliSetup(script, { files });
    const env = { ...options.env, EDITOR: "printf 'Edited plan' >" };
    const chat = startCliInTerminal(python, ["chat", "--effort", "low"], { ...options, env });
    const answer = (prompt, text) => chat.waitFor(prompt).then(() => chat.type(text));

    await answer(/\(low effort\) > /, "/gre");
    await answer(/\/gre/, "\t");
    await answer(/et /, "@cart");
    await answer(/@cart/, "\t");
    await answer(/my cart\.js" /, "\r");
    await answer(/Greeted\.[\s\S]*> /, "/help\r");
    await answer(/\/compact[\s\S]*\/greet[\s\S]*\/\/plan[\s\S]*> /, "/effort huge\r");
    await answer(/give one of low[\s\S]*> /, "/model opus\r");
    await answer(/\(opus, low effort\) > /, "/turns 3\r");
    await answer(/up to 3 turns\) > /, "/plan Add a file\r");
    await answer(/First plan[\s\S]*Accept the plan\?/, "n shorter\r");
    await answer(/Second plan[\s\S]*Accept the plan\?/, "e\r");
    await answer(/Edited plan[\s\S]*Accept the plan\?/, "y\r");
    await answer(
      /as edited[\s\S]*\[>\] Write a[\s\S]*\/continue[\s\S]*\(opus, low effort, up to 3 turns\) > /,
      "/continue\r",
    );
    await answer(/Written\.[\s\S]*> /, "/compact\r");
    await answer(/summarised[\s\S]*Done[\s\S]*> /, "/exit\r");

    expect((await chat.done).code).toBe(0);
    expect(model.requests[0].text).toContain('GREET @"src/my cart.js"');
    expect(model.requests[2].toolResults[0].text).toContain("shorter");
    expect(model.requests[3].toolResults[0].text).toContain("Edited plan");
    expect(model.requests.at(-1).model).toContain("opus");
    expect(existsSync(join(cwd, "a"))).toBe(true);
  });

  it("run offers to go on at its turn limit, still in plan mode", async () => {
    const script = [look, calls("Write", { file_path: "a", content: "x" }), "Finished."];
    const { cwd, options } = await cliSetup(script, { config: { agents: { default: { maxTurns: 1 } } } });
    const run = startCliInTerminal(python, ["run", "Go", "--plan"], options);
    await run.waitFor(/limit of 1 turn[\s\S]*Go on\?/);
    run.type("5\r");
    expect(await run.done).toMatchObject({ code: 0, stdout: expect.stringMatching(/plan mode[\s\S]*Finished\./) });
    expect(existsSync(join(cwd, "a"))).toBe(false);
  });
});
