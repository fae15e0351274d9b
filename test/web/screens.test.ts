import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { describe, expect, it } from "vitest";
import { createClient } from "../../src/client/index.js";
import { handoff, playing, step } from "../flows/support.js";
import { button, chromiumPath, expectSound, openUi, PHONE, send } from "../support/browser.js";
import { heldText } from "../support/held-text.js";
import { shared } from "../support/lifetime.js";
import { calls } from "../support/runtime.js";
import { firstEvent } from "../support/server.js";
import { completed, expectFault, gone, startConsole } from "./support.js";

const skill = (name: string, text: string) => `---\nname: ${name}\ndescription: Does ${name}.\n---\n${text}\n`;
const REFUSED = /status of 4\d\d/;

async function submit(page: Page, label: string) {
  await button(page.getByRole("dialog"), label).click();
  await gone(page.getByRole("dialog"));
}

describe.skipIf(!chromiumPath)("the console's other screens", () => {
  const world = shared(() =>
    startConsole(
      { agents: { careful: { policy: "careful" }, friend: { memory: true }, house: { model: "house-1" } } },
      playing({
        "costly.work": { text: "Done.", usage: { inputTokens: 100_000, outputTokens: 1 } },
        "review.finalize": handoff({ status: "BLOCKED", summary: "It loses orders." }),
      }),
    ),
  );

  it("takes an upload for a thread with no workspace, and shows what the agent gave back", async () => {
    const server = world();
    const { threadId } = await server.client.threads.create({});
    await server.client.threads.files.upload(threadId, "/mnt/session/outputs/out/report.md", "All is well.");
    const page = await openUi(server, { path: `/threads/${threadId}/files` });

    const file = { name: "orders.csv", mimeType: "text/csv", buffer: Buffer.from("pear,2") };
    await page.locator("input[type=file]").setInputFiles(file);
    await page.getByRole("link", { name: "orders.csv" }).waitFor();
    await expectSound(page);
    await page.getByRole("combobox", { name: "Folder" }).selectOption("outputs");
    await page.getByRole("link", { name: /^out\b/ }).click();
    await page.getByRole("link", { name: "report.md" }).click();

    await page.getByText("All is well.").waitFor();
    expect((await server.client.threads.files.read(threadId, "/mnt/session/uploads/orders.csv")).text).toBe("pear,2");
  });

  it("reports what is used of a workspace's Claude Code set-up", async () => {
    const server = world();
    const folder = server.workspace("brought", {
      "CLAUDE.md": "Be brief.",
      "api/CLAUDE.md": "Version it.",
      ".claude/agents/nameless.md": "---\ndescription: Helps.\n---\nHelp.",
    });
    const page = await openUi(server, { path: `/workspaces/files?workspace=${folder}` });
    await page.getByText("Claude Code set-up").click();
    const row = (file: string) => page.locator("details .list-row", { hasText: file }).innerText();
    expect(await row("nameless.md:1")).toMatch(/Give it a `name`.*Not used/s);
    expect(await row("api/CLAUDE.md")).toContain("On demand");
    await expectSound(page);
  });

  it("mends a skill that does not load, lets no new one overwrite it, and marks the built-in ones", async () => {
    const server = world();
    const broken = "---\nname: deploy\ndescription: Deploys.\nHours of work.\n";
    const folder = server.workspace("mending", { ".claude/skills/deploy/SKILL.md": broken });
    const file = join(folder, ".claude/skills/deploy/SKILL.md");
    const page = await openUi(server, { path: `/skills?workspace=${folder}`, expectedErrors: REFUSED });
    await page.getByRole("link", { name: /^code-review.*Built in$/ }).waitFor();
    await page.getByRole("link", { name: "New skill" }).click();
    await page.getByLabel("Name").fill("Not a name");
    await page.getByLabel("Description").fill("Something else.");
    await button(page, "Save").click();
    await expectFault(page.getByLabel("Name"), /^Name must be up to 64 letters/);
    await page.getByLabel("Name").fill("deploy");
    await expectFault(page.getByLabel("Name"), undefined);
    await button(page, "Save").click();
    await expectFault(page.getByLabel("Name"), /already/);
    expect(readFileSync(file, "utf8")).toBe(broken);

    await page.goBack();
    await page.getByRole("link", { name: "Mend" }).click();
    const text = page.getByLabel("SKILL.md");
    expect(await text.inputValue()).toBe(broken);
    await text.fill(`${broken}Still not closed.`);
    await button(page, "Save").click();
    await expectFault(text, /---/);
    await text.fill(skill("deploy", "Hours of work."));
    await button(page, "Save").click();
    await page.getByRole("link", { name: /^deploy.*Workspace$/ }).waitFor();
    expect(await page.getByText("Not loaded.").count()).toBe(0);
  });

  it("keeps a skill's edit, and saves it over another's only after showing what that loses", async () => {
    const server = world();
    const folder = server.workspace("editing", { ".claude/skills/tidy/SKILL.md": skill("tidy", "Be tidy.") });
    const file = join(folder, ".claude/skills/tidy/SKILL.md");
    const page = await openUi(server, { path: `/skills/edit?name=tidy&workspace=${folder}`, expectedErrors: REFUSED });
    await page.getByLabel("Instructions").fill("My own words.");
    await page.getByRole("link", { name: "Usage" }).click();
    await page.getByRole("heading", { name: "Usage" }).waitFor();
    await page.goBack();
    expect(await page.getByLabel("Instructions").inputValue()).toBe("My own words.");

    writeFileSync(file, skill("tidy", "Their words."));
    await button(page, "Save").click();
    await page.locator(".diff-line.removed", { hasText: "Their words." }).waitFor();
    // Where the page learns of the change by itself, a press that was meant as Save is still no more than that.
    await page.reload();
    await page.locator(".diff-line.removed", { hasText: "Their words." }).waitFor();
    await button(page, "Save").click();
    await button(page, "Overwrite").waitFor();
    expect(readFileSync(file, "utf8")).toContain("Their words.");
    await expectSound(page);
    await button(page, "Overwrite").click();
    await page.getByText("tidy is saved.").waitFor();
    expect(readFileSync(file, "utf8")).toContain("My own words.");
  });

  it("takes a first memory, keeps it through a stray click and Escape, and starts a thread for its user", async () => {
    const server = world();
    const page = await openUi(server, { path: "/memories" });
    const dialog = page.getByRole("dialog");
    await page.getByText("Nothing remembered yet").waitFor();
    await button(page, "Add memory").click();
    await dialog.getByLabel("Text").fill("   ");
    await button(dialog, "Save").click();
    await expectFault(dialog.getByLabel("Text"), /^Fill this in\.$/);
    await dialog.getByLabel("Text").fill("Drinks jasmine tea");
    await expectFault(dialog.getByLabel("Text"), undefined);
    await page.mouse.click(5, 5);
    await dialog.getByLabel("User").fill("grace");
    await page.keyboard.press("Escape");
    await gone(dialog);
    await button(page, "Add memory").click();
    await submit(page, "Save");
    await page.getByRole("heading", { name: "grace" }).waitFor();
    expect((await server.client.memories.list({ agent: "friend", userId: "grace" })).items).toMatchObject([
      { content: "Drinks jasmine tea" },
    ]);

    server.answers("Greet the user", "Hello.");
    await button(page, "New thread").click();
    await page.getByLabel("Agent").selectOption("friend");
    await page.getByLabel("User", { exact: true }).fill("grace");
    await send(page, "Greet the user");
    await completed(page);
    expect((await server.client.threads.list({ userId: "grace" })).items).toHaveLength(1);
  });

  it("warns before a profile entry is replaced, and takes no value of spaces", async () => {
    const server = world();
    const ada = { agent: "friend", userId: "ada" };
    const entries = async () => (await server.client.memories.profile(ada)).entries;
    await server.client.memories.updateProfile({ ...ada, key: "language", value: "Norwegian" });
    const page = await openUi(server, { path: "/memories?agent=friend&user=ada" });
    const dialog = page.getByRole("dialog");
    await button(page, "Edit language").click();
    await dialog.getByLabel("Value").fill("  ");
    await button(dialog, "Save").click();
    await expectFault(dialog.getByLabel("Value"), /^Fill this in\.$/);
    await submit(page, "Cancel");

    await button(page, "Add entry").click();
    await dialog.getByLabel("Key").fill("Language ");
    await dialog.getByLabel("Value").fill("Welsh");
    await dialog.getByRole("alert").getByText("Norwegian").waitFor();
    expect(await entries()).toMatchObject([{ key: "language", value: "Norwegian" }]);
    await submit(page, "Replace");
    expect(await entries()).toMatchObject([{ key: "Language", value: "Welsh" }]);
  });

  it("raises a flow's budget by an amount as people type it, or says why not", async () => {
    const server = world();
    const { flows } = server.client;
    const flow = { key: "spend", steps: [step("costly"), step("cheap")], max_budget_usd: 0.01 };
    const { flowRunId } = await flows.start({ flow, workingDirectory: server.workspace("budget") });
    const page = await openUi(server, { path: `/flows/runs/${flowRunId}` });
    const budget = page.getByLabel("Budget in US dollars");
    await button(page, "Resume").click();
    for (const [typed, fault] of [
      ["five", /must be an amount, such as 5 or 1\.50/],
      ["$0.02", /must be more than the \$0\.\d+ spent/],
    ] as const) {
      await budget.fill(typed);
      await expectFault(budget, undefined);
      await budget.press("Enter");
      await expectFault(budget, fault);
    }
    await budget.fill("1,50");
    await submit(page, "Resume");
    await page.getByText("of $1.50").waitFor();
    await flows.cancel(flowRunId);
  });

  it("tells a flow's runs apart, and one that was let past a blocked review from one that completed", async () => {
    const server = world();
    const flow = { key: "ship", title: "Ship", inputs: { change: { description: "What." } }, steps: [step("review")] };
    const workingDirectory = server.workspace("shipping");
    const { url, token } = await server.as("bea", ["run"]);
    const { flowRunId } = await createClient({ baseUrl: url, token }).flows.start({
      flow,
      workingDirectory,
      inputs: { change: "Faster checkout" },
    });
    const page = await openUi(server, { ...PHONE, path: "/flows" });
    await page.getByRole("link", { name: /^Faster checkout.*by bea.*Needs you/ }).click();
    expect(page.url()).toContain(flowRunId);
    await page.getByRole("radio", { name: /^Go on/ }).check();
    await button(page, "Submit answer").click();
    await page.getByText("Completed, with review blocked").waitFor();
    await page.goBack();
    await page.getByRole("link", { name: /^Faster checkout.*Completed, with review blocked/ }).waitFor();
    const titles = (await server.client.threads.list({ search: "shipping" })).items.map(({ title }) => title);
    expect(titles).toContain("review · Faster checkout · Ship");
    await expectSound(page);
  });

  it("filters the audit by what its rows show, keeps the filters through Back, and stays up to date", async () => {
    const server = world();
    const options = ["Yes", "No"].map((label) => ({ label, description: label }));
    const thread = await server.thread("audited", { agent: "careful", files: { "a.txt": "a" } });
    const held = heldText("Reading", " it.");
    server.answers(
      "Leave a trail",
      calls("AskUserQuestion", { questions: [{ question: "Go?", header: "Go", options, multiSelect: false }] }),
      { text: held.text, ...calls("Read", { file_path: join(thread.folder, "a.txt") }) },
      { hang: true },
    );
    const { runId } = await thread.start("Leave a trail");
    const { payload } = await firstEvent(server.client.runs.events(runId), "approval.requested");
    const { url, token } = await server.as("carol", ["approve"]);
    await createClient({ baseUrl: url, token }).approvals.answer(payload.approvalId, {
      decision: "approve",
      answers: { "Go?": "Yes" },
    });

    const page = await openUi(server, { path: "/audit" });
    const rows = () => page.locator(".audit summary").allInnerTexts();
    const row = (outcome: string) => expect.stringMatching(new RegExp(`Question\\s+Go\\?\\s+carol\\s+${outcome}`));
    await page.getByLabel("Tool").fill("Question");
    await page.getByRole("searchbox", { name: "Approver" }).fill("carol");
    await expect.poll(rows).toEqual([row("succeeded"), row("allowed")]);
    await page.getByLabel("Outcome").selectOption("allowed");
    await expect.poll(rows).toEqual([row("allowed")]);
    await page.locator(".audit summary").click();
    await page.getByRole("link", { name: thread.threadId }).click();
    await page.getByRole("region", { name: "Conversation" }).waitFor();
    await page.goBack();
    await expect.poll(rows).toEqual([row("allowed")]);
    expect(await page.getByLabel("Tool").inputValue()).toBe("Question");
    expect(await page.getByRole("link", { name: "Export CSV" }).getAttribute("href")).toContain("approver=carol");
    await page.setViewportSize(PHONE.viewport);
    await button(page, "Menu").waitFor();
    await expectSound(page);

    await page.getByLabel("Tool").fill("Nothing");
    await page.getByRole("link", { name: "Clear the filters" }).click();
    await expect.poll(() => page.getByLabel("Tool").inputValue()).toBe("");
    await page.locator(".audit summary").first().waitFor();
    held.release();
    await page.locator(".audit summary", { hasText: /a\.txt.*succeeded/ }).waitFor();
    await server.client.runs.cancel(runId);
  });

  it("shows no verdict but that of the command on the screen", async () => {
    const page = await openUi(world(), { path: "/policy", expectedErrors: /net::ERR_/ });
    const command = page.getByRole("textbox", { name: "Command" });
    await command.fill("ls");
    await page.getByRole("heading", { name: "Runs by itself" }).waitFor();
    await page.route("**/policy/check", (route) => route.abort());
    await command.fill("sudo ls");
    expect(await page.locator(".verdict").count()).toBe(0);
    await page.getByText("Longrein cannot be reached").waitFor();
    expect(await page.locator(".verdict").count()).toBe(0);
    await page.unrouteAll();
    await button(page, "Try again").click();
    await page.getByRole("heading", { name: "Never runs" }).waitFor();
    expect(await page.getByRole("alert").count()).toBe(0);
  });

  it("passes on a flow's warnings, and shows no guess as a cost", async () => {
    const server = world();
    const folder = server.workspace("doubtful", {
      ".longrein/flows/a.yaml": "key: a\nsteps:\n  - id: a\n    role: Go.\n    verify_timeout_seconds: 5\n",
    });
    const page = await openUi(server, { path: `/flows?workspace=${folder}` });
    await page.getByText(/a\.yaml:5: .*no effect without verify/).waitFor();

    const { threadId } = await server.client.threads.create({ workingDirectory: folder, agent: "house" });
    await server.client.runs.wait((await server.client.runs.create({ threadId, prompt: "Hello." })).runId);
    await page.getByRole("link", { name: "Usage" }).click();
    await page.getByRole("row", { name: /^house Cost unknown/ }).waitFor();
    await page.goto(`${server.url}/ui/#/threads/${threadId}`);
    await page.locator(".run-status").getByText("Cost unknown").waitFor();
  });
});
