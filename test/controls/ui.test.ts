import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { button, chromiumPath, expectSound, openUi, PHONE, send } from "../support/browser.js";
import { shared } from "../support/lifetime.js";
import { calls } from "../support/runtime.js";
import { completed, expectInSight, gone, messageBox, startConsole } from "../web/support.js";

const todos = (done) =>
  calls("TodoWrite", {
    todos: ["Add the field", "Test it"].map((content, at) => ({
      content,
      activeForm: `Now: ${content}`,
      status: at < done ? "completed" : at === done ? "in_progress" : "pending",
    })),
  });
const propose = (plan) => calls("ProposePlan", { plan });

describe.skipIf(!chromiumPath)("the controls in the console", () => {
  const world = shared(() => startConsole({ agents: { careful: { policy: "careful" } } }));

  it("plans, is steered and edited, shows its to-do list live, and leaves plan mode on acceptance", async () => {
    const server = world();
    const write = calls("Write", { file_path: "a", content: "x" });
    server.answers(
      "Add discounts",
      propose("## First\n\n1. Rewrite it all."),
      propose("## Second\n\n1. Add a `discount` field.\n2. Test it."),
      todos(1),
      write,
      todos(2),
      "Added.",
    );
    const thread = await server.thread("plan", { agent: "careful" });
    const page = await openUi(server, { path: thread.path });
    const planFirst = button(page, "Plan first");
    await planFirst.click();
    await send(page, "Add discounts");
    await page.getByRole("heading", { name: "First" }).waitFor();
    await page.getByLabel("While busy").selectOption("steer");
    await send(page, "Mind the cents");
    await page.getByText("It joins the run").waitFor();
    await page.getByLabel("What to change").fill("Smaller, please");
    await button(page, "Keep planning").click();
    await page.getByRole("heading", { name: "Second" }).waitFor();
    await page.setViewportSize(PHONE.viewport);
    await expectInSight(button(page, "Accept"));
    await page.setViewportSize({ width: 1280, height: 800 });

    await button(page, "Edit").click();
    await page.getByLabel("The plan").fill("Only add the field.");
    await page.reload();
    await expect.poll(() => planFirst.getAttribute("aria-pressed")).toBe("true");
    await button(page, "Accept").click();
    const live = page.locator(".live-todos");
    // The list folds away while the run waits.
    await button(page, "Approve").waitFor();
    await gone(live.getByRole("list"));
    await live.getByText("Now: Test it").click();
    await live.getByRole("img", { name: "Done" }).waitFor();
    await expect.poll(() => planFirst.getAttribute("aria-pressed")).toBe("false");
    await expectSound(page);
    await button(page, "Approve").click();
    await completed(page);
    await gone(live);
    expect(await thread.runs()).toMatchObject([{ plan: { text: "Only add the field.", accepted: true } }]);
    expect(existsSync(join(thread.folder, "a"))).toBe(true);
  });

  it("completes commands and paths, keeps a model for the thread, goes on past the limit and compacts", async () => {
    const server = world();
    server.answers("/review", calls("ListDir", {}));
    const files = { ".claude/commands/review.md": "Review $ARGUMENTS", "src/cart.js": "", "src/cart.test.js": "" };
    const thread = await server.thread("limits", { files });
    const page = await openUi(server, { ...PHONE, path: thread.path });
    const box = messageBox(page);
    await send(page, "/effort huge");
    await page.getByRole("alert").getByText("give one of low").waitFor();
    await send(page, "/effort high");
    await page.getByRole("button", { name: /turn limit: high effort/ }).click();
    await page.getByLabel("Model", { exact: true }).selectOption("opus");
    await page.getByLabel("Turn limit", { exact: true }).fill("1");
    await button(page, "Done").click();

    await box.pressSequentially("/");
    await page.getByRole("option", { name: "/review" }).waitFor();
    await box.pressSequentially("rev");
    await box.press("Tab");
    await box.pressSequentially("@cart");
    await expect.poll(() => page.getByRole("listbox").getByRole("option").count()).toBe(2);
    await expectSound(page);
    await box.press("ArrowDown");
    await box.press("Enter");
    expect(await box.inputValue()).toBe("/review @src/cart.test.js ");
    await button(page, "Send").click();

    await expectInSight(button(page, "Go on"));
    await button(page, "Go on with 100 turns").click();
    await completed(page);
    await button(page, "Compact the conversation").click();
    await button(page, "Compact").click();
    await page.getByText("The conversation was summarised").waitFor();
    await send(page, "/model default");
    await send(page, "Thanks");
    await completed(page, 2);
    expect((await thread.runs()).map(({ model, effort, maxTurns }) => [model, effort, maxTurns].join())).toEqual([
      "opus,high,1",
      "opus,high,100",
      "opus,high,100",
      ",high,100",
    ]);
  });
});
