import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { createClient } from "../../src/client/index.js";
import { hasBoxes } from "../box/support.js";
import { scriptedModel } from "../support/engine.js";
import { shell } from "../support/git.js";
import { freePort } from "../support/postgres.js";
import { findProgram } from "../support/programs.js";
import { calls } from "../support/runtime.js";
import { CLONE, openTerminal, python, REPAIR, readersMachine, readTutorial } from "./reader.js";

const edits = (file_path: string, old_string: string, new_string: string) => [
  calls("Read", { file_path }),
  calls("Edit", { file_path, old_string, new_string }),
  "Done.",
];

describe.runIf(python && hasBoxes && findProgram("curl"))("the tutorial", { timeout: 240_000 }, () => {
  it("for a repository takes a task from a branch to the checkout, and back", async () => {
    const entry = edits("CHANGELOG.md", "## Unreleased", "## Unreleased\n\n- Charge for every unit of an item.");
    const env = readersMachine((await scriptedModel([...REPAIR, ...entry])).env);
    const changed = () => shell(join(env.HOME, "code/shop"), "git status --short");
    const page = readTutorial("tutorial-repository.md");
    const terminal = await openTerminal(env);

    page.skip("npm link");
    await page.run(terminal, "doctor");
    expect(await page.run(terminal, "run --branch")).not.toContain("needs approval");
    await page.start(terminal, "run --thread");
    terminal.type("y\n");
    expect(await terminal.ended()).toBe(0);
    await page.run(terminal, "branch patch");
    expect(changed()).toBe("");
    await page.run(terminal, "branch apply");
    await page.run(terminal, "rewind");
    expect(changed()).toBe("");
  });

  it("for a team has a second person approve, fires an automation and makes a backup", async () => {
    const version = edits("package.json", '  "private"', '  "version": "1.1.0",\n  "private"');
    const port = await freePort();
    const env = { ...readersMachine((await scriptedModel([...version, ...REPAIR])).env), PORT: `${port}` };
    const page = readTutorial("tutorial-team.md", { 8082: port, "registry.npmjs.org": "registry.invalid" });
    const [server, operator, developer] = await Promise.all([1, 2, 3].map(() => openTerminal(env)));

    await page.run(server, "git clone");
    await page.start(server, "longrein serve");
    await page.run(operator, "token create");
    await page.start(developer, "run --server");
    await page.run(operator, "longrein approvals");
    await page.run(operator, "approvals approve", { checked: false });
    await page.see(developer);
    await page.run(operator, "audit export");

    await page.run(operator, "automation create");
    const token = readFileSync(join(env.HOME, "team/home/token"), "utf8").trim();
    const { automations, threads } = createClient({ baseUrl: `http://127.0.0.1:${port}`, token });
    const firing = async () => (await automations.runs("nightly")).items[0];
    await expect.poll(firing, { timeout: 60_000 }).toMatchObject({ status: "completed" });
    expect((await threads.diff((await firing()).threadId)).items).toMatchObject([{ path: "cart.js" }]);
    await page.run(operator, "automation runs");
    await page.run(operator, "db backup");
    expect(shell(join(env.HOME, "team/workspaces/shop"), "git status --short")).toBe("");
  });

  it("for a product streams each tenant's answer, and refunds after a restart", async () => {
    const model = await scriptedModel(
      ({ prompt, toolResults }) =>
        toolResults[0]?.text ??
        calls(`mcp__shop__${prompt.includes("refund") ? "refund" : "find_order"}`, { number: 1042 }),
    );
    const env = { ...readersMachine(model.env), PORT: "0" };
    const page = readTutorial("tutorial-product.md", { 3000: await freePort() });
    const [app, user] = await Promise.all([1, 2].map(() => openTerminal(env)));

    page.skip("npm pack");
    await page.run(app, "mkdir", { except: /^npm / });
    const modules = join(app.cwd, "node_modules");
    mkdirSync(modules);
    symlinkSync(CLONE, join(modules, "longrein"));
    for (const name of ["zod", "hono", "@hono"]) symlinkSync(join(CLONE, "node_modules", name), join(modules, name));

    await page.start(app, "node app.mjs");
    await page.run(user, "Where is order");
    expect(model.requests[0].toolNames).toEqual(["mcp__shop__find_order", "mcp__shop__refund"]);
    await page.run(user, "refund");
    expect(await app.interrupt()).toBe(0);
    await page.start(app, "node app.mjs");
    await page.run(user, "approve");
  });
});
