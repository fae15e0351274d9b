import { existsSync, readdirSync } from "node:fs";
import { expect, it } from "vitest";
import { defaultHome } from "../../src/runtime/settings/environment.js";
import { hasBoxes } from "../box/support.js";
import { button, chromiumPath, expectSound, newPage } from "../support/browser.js";
import { runCli, serveCli } from "../support/cli.js";
import { cleanEnv } from "../support/engine.js";
import { shell } from "../support/git.js";
import { freePort } from "../support/postgres.js";
import { scratchFolder } from "../support/scratch.js";
import { completed, conversation } from "./support.js";

it.runIf(chromiumPath && hasBoxes)(
  "guides a newcomer through the demo, and leaves nothing behind",
  { timeout: 240_000 },
  async () => {
    const options = { cwd: scratchFolder(), env: cleanEnv() };
    const port = await freePort();
    const flags = ["--demo-without-key", "--port", `${port}`];
    const first = await serveCli(options, flags);
    await first.waitFor(/scripted[\s\S]*Start the demo[\s\S]*ANTHROPIC_API_KEY/);
    const sample = (await first.client.info()).demo.workingDirectory;
    const changed = () => shell(sample, "git status --short");

    const origins = [first.url];
    const page = await newPage(origins, { expectedErrors: /net::ERR_/ });
    const guide = page.getByRole("region", { name: "Demo guide" });
    await page.goto(`${first.url}/ui/#token=${first.token}`);
    await page.getByText("The model is scripted").waitFor();
    await button(page, "Start the demo").click();
    await guide.getByText("working on a branch of its own").waitFor();

    const threadId = page.url().split("/").at(-1);
    origins.push(`http://3000-${threadId}.localhost:${port}`);
    const openShop = async (link) => {
      const [shop] = await Promise.all([page.context().waitForEvent("page"), link.click()]);
      await shop.getByText("$34.90").waitFor();
      await shop.close();
    };
    await openShop(guide.getByRole("link", { name: "Open the shop" }));
    await guide.getByText("stop Longrein").waitFor();
    await expectSound(page);
    expect(changed()).toBe("");

    const waiting = (await first.client.approvals.list()).items;
    first.child.kill("SIGINT");
    expect(await first.done).toMatchObject({ code: 0, stderr: expect.stringContaining("is kept") });
    await guide.getByText("Longrein has stopped").waitFor();
    const second = await serveCli(options, flags);
    await second.waitFor(/The demo is back/);
    await guide.getByText("the approval is still here").waitFor();
    expect((await second.client.approvals.list()).items).toEqual(waiting);
    await button(conversation(page), "Approve").click();
    await completed(page);
    await openShop(page.getByRole("link", { name: "Open port 3000" }));

    await guide.getByRole("link", { name: "Open the review" }).click();
    await page.getByText("- Charge for every unit of an item.").waitFor();
    await button(page, "Apply").click();
    await button(page.getByRole("dialog"), "Apply").click();
    await guide.getByText("now in the shop's checkout").waitFor();
    expect(changed()).toBe("M CHANGELOG.md\n M cart.js");
    await button(page, "Undo apply").click();
    await button(page.getByRole("dialog"), "Undo apply").click();
    await guide.getByText("that is the whole demo").waitFor();
    expect(changed()).toBe("");
    await page.close();

    // It can be done again, here from a terminal and in the sample itself.
    const { code, stdout, stderr } = await runCli(["run", "Anything at all"], options);
    expect(stdout).toMatch(/^\[Scripted demo\][\s\S]*Refused, as it should be[\s\S]*changelog was not approved/);
    expect(stderr).toMatch(
      /✗ Bash node --test[\s\S]*✓ Edit cart\.js[\s\S]*✓ Bash node --test[\s\S]*⊘ Read .*supplier-prices/,
    );
    expect([code, changed()]).toEqual([0, "M cart.js"]);
    const [, thread] = /--thread (\S+)/.exec(stderr);
    expect((await runCli(["run", "Thanks", "--thread", thread], options)).stdout).toContain("played my one script");

    second.child.kill("SIGINT");
    expect((await second.done).code).toBe(0);
    expect([existsSync(sample), readdirSync(defaultHome(options.env)), readdirSync(options.cwd)]).toEqual([
      false,
      [],
      [],
    ]);
  },
);
