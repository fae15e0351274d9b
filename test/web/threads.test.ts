import { existsSync, readFileSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import type { Page } from "playwright-core";
import { describe, expect, it } from "vitest";
import { button, chromiumPath, expectSound, openUi, PHONE, send, visit } from "../support/browser.js";
import { shared } from "../support/lifetime.js";
import { bash, calls } from "../support/runtime.js";
import { firstEvent } from "../support/server.js";
import { completed, conversation, expectInSight, gone, messageBox, startConsole } from "./support.js";

const careful = { agent: "careful" };
const skill = (name: string) => `---\nname: ${name}\ndescription: Does ${name}.\n---\nThe text of ${name}.`;
const toolCard = (page: Page, text: string) => page.locator(".tool", { hasText: text });

describe.skipIf(!chromiumPath)("a thread in the console", () => {
  const world = shared(() =>
    startConsole({
      agents: {
        careful: { policy: "careful" },
        hasty: { policy: "careful", approvalTimeoutSeconds: 1 },
      },
    }),
  );

  it("keeps the run at work and its approval in sight behind a long queue, and stops that run", async () => {
    const server = world();
    server.answers("Head of the queue", bash("touch first"));
    server.answers("Queued 0", { text: "The next one.", hang: true });
    const thread = await server.thread("queue", careful);
    await thread.start("Head of the queue");
    for (let index = 0; index < 12; index++) await thread.start(`Queued ${index}\n${"More to say. ".repeat(30)}`);
    const page = await openUi(server, { ...PHONE, path: thread.path });
    await expectInSight(button(page, "Approve"));
    await expectInSight(button(page, "Stop"));
    await page.getByText("12 messages queued").click();
    await expectInSight(page.locator(".approval pre"));
    await expectSound(page);
    await page.setViewportSize({ width: 1280, height: 800 });
    await expectInSight(button(page, "Approve"));

    await button(page, "Remove from queue").last().click();
    const removed = conversation(page).locator("details", { hasText: "Cancelled before it began" });
    await removed.getByText("Queued 11").waitFor();
    expect(
      await conversation(page)
        .getByRole("button", { name: /Rewind|Fork/ })
        .count(),
    ).toBe(0);
    await expectInSight(button(page, "Approve"));

    await button(page, "Stop").click();
    await page.getByText("The next one.").waitFor();
    const statuses = async () => (await thread.runs()).map(({ status }) => status);
    expect(await statuses()).toEqual(["cancelled", "running", ...Array(10).fill("queued"), "cancelled"]);

    // Interrupt says what else it cancels, and is chosen for one message.
    server.answers("Instead", { text: "On the new task.", hang: true });
    await page.getByLabel("While busy").selectOption("interrupt");
    await page.getByText("also cancels the 10 messages in the queue").waitFor();
    await send(page, "Instead");
    await page.getByText("On the new task.").waitFor();
    expect(await page.getByLabel("While busy").inputValue()).toBe("queue");
    await send(page, "Afterwards");
    await page.getByText("1 message queued").waitFor();
    expect((await statuses()).slice(-2)).toEqual(["running", "queued"]);
    await page.close();
    await server.client.threads.delete(thread.threadId);
  });

  it("runs an approval as it was edited, after a look elsewhere and a reload, and shows how each call was let through", async () => {
    const server = world();
    server.answers("Make marks", bash("touch asked"), bash("touch again"), bash("touch again"));
    const thread = await server.thread("edits", careful);
    await thread.start("Make marks");
    const page = await openUi(server, { path: thread.path });
    await button(page, "Edit").click();
    await page.getByLabel("Command").fill("touch edited");
    await page.getByLabel("Reason").fill("Use the other name");
    await page.getByRole("link", { name: "Files" }).click();
    await page.getByRole("link", { name: "Conversation Needs you" }).click();
    expect(await page.getByLabel("Command").inputValue()).toBe("touch edited");
    await visit(page, "/approvals");
    await page.reload();
    await button(page.locator(".approval", { hasText: "touch edited" }), "Approve").click();
    await visit(page, thread.path);
    await conversation(page)
      .getByRole("checkbox", { name: /^Remember/ })
      .check();
    await button(page, "Approve").click();
    await completed(page);

    expect(["asked", "edited"].filter((name) => existsSync(join(thread.folder, name)))).toEqual(["edited"]);
    expect(await toolCard(page, "touch edited").innerText()).toMatch(
      /Edited.*Edited and approved by \S+ Use the other name.*touch asked/s,
    );
    expect(server.model.requests.at(-1)?.text).toContain("Use the other name");
    expect(await toolCard(page, "touch again").allInnerTexts()).toEqual([
      expect.not.stringContaining("Remembered"),
      expect.stringContaining("Remembered"),
    ]);
    await toolCard(page, "touch again").first().click();
    await page.getByText(/^Approved by \w+\.$/).waitFor();
  });

  it("shows an approval that nobody answered as expired", async () => {
    const server = world();
    server.answers("Too slow", bash("touch late"));
    const thread = await server.thread("expiry", { agent: "hasty" });
    await thread.start("Too slow");
    const page = await openUi(server, { path: thread.path });
    await completed(page);
    expect(await toolCard(page, "touch late").locator(".tool-state").innerText()).toBe("Expired");
  });

  it("says that a skill keeps a message from steering, and leaves the agent its other skills", async () => {
    const server = world();
    server.answers("Keep busy", { text: "Busy.", hang: true });
    server.answers("With a skill", calls("Skill", { skill: "sweep" }));
    const files = { ".claude/skills/tidy/SKILL.md": skill("tidy"), ".claude/skills/sweep/SKILL.md": skill("sweep") };
    const thread = await server.thread("steering", { files });
    await thread.start("Keep busy");
    const page = await openUi(server, { path: thread.path });
    await page.getByText("Busy.", { exact: true }).waitFor();
    await button(page, "Skills").click();
    await page.getByRole("checkbox", { name: "tidy" }).check();
    await button(page, "Done").click();
    await page.getByLabel("While busy").selectOption("steer");
    await page.getByText("so this message will be queued").waitFor();
    await send(page, "With a skill");
    await page.getByRole("list", { name: "Queue" }).getByText("With a skill").waitFor();
    await button(page, "Stop").click();
    await completed(page);
    expect(await page.getByText(/^Skill: /).allInnerTexts()).toEqual(["Skill: tidy", "Skill: sweep"]);
    expect(server.model.requests.at(-1)?.text).toMatch(/The text of tidy.*The text of sweep/s);
  });

  it.each(["a thread", "the first screen"])("runs a prompt once when its answer is lost on %s", async (place) => {
    const server = world();
    const thread = await server.thread(place.replaceAll(" ", "-"));
    const first = place === "the first screen";
    const path = first ? `/?workspace=${encodeURIComponent(thread.folder)}` : thread.path;
    const page = await openUi(server, { path, expectedErrors: /net::ERR_/ });
    await messageBox(page).waitFor();
    let cut = false;
    await page.route(/\/(?:runs|threads\/[^/]+)$/, async (route) => {
      if (route.request().method() === "POST" && !cut) {
        await route.fetch();
        cut = true;
      }
      await (cut ? route.abort() : route.continue());
    });
    await send(page, `Once, from ${place}`);
    await page.getByText("Your draft is kept").waitFor();
    await page.unrouteAll({ behavior: "wait" });
    await page.reload();
    await button(page, "Send").click();
    await expect.poll(() => messageBox(page).inputValue()).toBe("");
    await completed(page);

    const { items } = await server.client.threads.list({ search: basename(thread.folder) });
    const runs = await Promise.all(items.map(({ threadId }) => server.client.threads.runs(threadId)));
    expect(runs.flatMap((page) => page.items.map(({ prompt }) => prompt))).toEqual([`Once, from ${place}`]);
  });

  it("shows what a Write removed, a question's previews, and both again in a fork", async () => {
    const server = world();
    const thread = await server.thread("history", { files: { "a.txt": "kept\nold line\n" } });
    const file_path = join(thread.folder, "a.txt");
    const options = ["Wide", "Narrow"].map((label) => ({ label, description: label, preview: `[ ${label} box ]` }));
    server.answers(
      "Replace it",
      calls("Read", { file_path }),
      calls("Write", { file_path, content: "kept\nnew line\n" }),
      calls("AskUserQuestion", { questions: [{ question: "Which?", header: "Layout", options, multiSelect: false }] }),
    );
    await thread.start("Replace it");
    const page = await openUi(server, { path: thread.path });
    await page.locator(".approval").getByText("[ Narrow box ]").waitFor();
    await page.getByRole("radio", { name: "Wide" }).check();
    await button(page, "Submit answer").click();
    await completed(page);
    const changedLines = () => toolCard(page, "Write").locator(".diff-line:is(.added, .removed)").allInnerTexts();
    const changes = [expect.stringContaining("old line"), expect.stringContaining("new line")];
    expect(await changedLines()).toEqual(changes);
    expect(readFileSync(file_path, "utf8")).toBe("kept\nnew line\n");

    await button(page, "Fork").click();
    await page.getByText("Forked here").waitFor();
    await conversation(page).getByText("Replace it").waitFor();
    await expect.poll(changedLines).toEqual(changes);
    expect(await button(page, "Rewind").count()).toBe(0);
  });

  it("leaves no empty thread behind a first prompt that is refused", async () => {
    const server = world();
    const folder = server.workspace("refused", { ".claude/skills/brief/SKILL.md": skill("brief") });
    const page = await openUi(server, { path: "/workspaces", expectedErrors: /400/ });
    await visit(page, `/?workspace=${encodeURIComponent(folder)}`);
    await button(page, "Skills").click();
    await page.getByRole("checkbox", { name: "brief" }).check();
    await button(page, "Done").click();
    rmSync(join(folder, ".claude"), { recursive: true });
    await send(page, "Be brief");
    const refusal = page.getByRole("alert").getByText('There is no skill "brief"');
    await refusal.waitFor();
    expect((await server.client.threads.list({ search: folder })).items).toEqual([]);
    expect(await messageBox(page).inputValue()).toBe("Be brief");

    await button(page, "Skills").click();
    await page.getByRole("checkbox", { name: "code-review" }).waitFor();
    await button(page, "Done").click();
    await gone(refusal);
  });

  it("finds threads by words in any order, and not by the root's path", async () => {
    const server = world();
    await server.thread("shop", { title: "Mend the checkout rounding" });
    await server.thread("blog", { title: "Checkout of drafts" });
    const page = await openUi(server);
    const found = () => page.getByRole("list", { name: "Threads" }).getByRole("link").allInnerTexts();
    await page.getByLabel("Search threads").fill("rounding MEND");
    await expect.poll(found).toEqual([expect.stringContaining("Mend the checkout")]);
    await page.getByLabel("Search threads").fill("blog checkout");
    await expect.poll(found).toEqual([expect.stringContaining("Checkout of drafts")]);
    await page.getByLabel("Search threads").fill(basename(server.root));
    await page.getByText("No thread has all of those words").waitFor();
  });

  it("offers a token that may only read nothing that changes anything", async () => {
    const server = world();
    const { memories } = server.client;
    server.answers("Watched", bash("touch watched"));
    const thread = await server.thread("watched", { ...careful, files: { ".claude/skills/bad/SKILL.md": "---\n[" } });
    await server.client.runs.wait((await thread.start("Before")).runId);
    await firstEvent(server.client.runs.events((await thread.start("Watched")).runId), "approval.requested");
    await thread.start("Behind it");
    await server.client.workspaces.create({ name: "managed" });
    await memories.create({ agent: "default", userId: "ada", content: "Likes tea" });
    await memories.updateProfile({ agent: "default", userId: "ada", key: "name", value: "Ada" });

    const page = await openUi(await server.as("reader", ["read"]));
    const harmless = /^(?:Skip to content|Switch to the|Sign out|Copy|Notifications|Export|Download)/;
    for (const [path, text] of [
      ["/", "Choose a thread to follow"],
      [thread.path, "touch watched"],
      [`${thread.path}/changes`, "This run changed no files."],
      ["/approvals", "touch watched"],
      ["/workspaces", "managed"],
      [`/workspaces/files?workspace=${thread.folder}`, ".claude"],
      ["/flows", "No flow has run yet"],
      [`/skills?workspace=${thread.folder}`, "Not loaded."],
      ["/skills/edit?name=code-review", "Built in."],
      ["/memories", "ada"],
      ["/memories?agent=default&user=ada", "Likes tea"],
    ]) {
      await visit(page, path);
      await page.getByRole("main").getByText(text).filter({ visible: true }).first().waitFor();
      const controls = await page
        .locator("button, a.button, textarea")
        .evaluateAll((all) => all.map((each) => each.ariaLabel ?? each.textContent.trim()));
      const offered = controls.filter((name) => !harmless.test(name) && name !== "Open the audit trail");
      expect(offered, path).toEqual([]);
    }
    await page.close();
    await server.client.threads.delete(thread.threadId);
  });

  it("leaves nothing of a person in any tab once they sign out", async () => {
    const server = world();
    const thread = await server.thread("private", { title: "A private matter" });
    const page = await openUi(await server.as("first", ["run"]), { expectedErrors: /401/ });
    await messageBox(page).fill("A private draft");
    const other = await page.context().newPage();
    await other.goto(`${server.url}/ui/#${thread.path}`);
    await messageBox(other).fill("A private reply");
    await button(page, "Sign out").click();
    for (const tab of [page, other]) await tab.getByRole("heading", { name: "Sign in to Longrein" }).waitFor();
    expect(other.url()).not.toContain(thread.threadId);
    expect(await page.evaluate("JSON.stringify([localStorage, sessionStorage])")).toBe("[{},{}]");

    await page.getByLabel("Token").fill("mistyped");
    await button(page, "Sign in").click();
    await page.getByText("That token is not valid").waitFor();
    await page.getByLabel("Token").fill(server.token);
    await gone(page.getByText("That token is not valid"));
    await button(page, "Sign in").click();
    expect(await messageBox(page).inputValue()).toBe("");
  });
});
