import { expect, it } from "vitest";
import { button, chromiumPath, expectSound, openUi, PHONE, visit } from "../support/browser.js";
import { startTestServer } from "../support/server.js";
import { expectFault } from "../web/support.js";
import { deliver, signed } from "./support.js";

it.skipIf(!chromiumPath)(
  "makes a schedule, shows its next times and its runs, and turns it into a webhook",
  { timeout: 120_000 },
  async () => {
    const server = await startTestServer({ script: () => "All tidy.", files: { "a.txt": "A" } });
    const page = await openUi(server, {
      path: "/automations",
      timezoneId: "UTC",
      locale: "en-GB",
      expectedErrors: /400/,
    });
    const field = (name: string) => page.getByRole("textbox", { name, exact: true });
    await button(page, "New automation").click();
    await field("Name").fill("nightly");
    await field("Prompt").fill("Tidy <b>up</b>.");
    await field("Schedule").fill("0 25 * * *");
    await field("Time zone").fill("Asia/Kolkata");
    await field("Dollars for a firing").fill("$1,50");
    await button(page, "Save").click();
    await expectFault(field("Schedule"), /is no cron line/);
    await expectSound(page);
    await field("Schedule").fill("0 3 * * *");
    await button(page, "Save").click();
    await expect.poll(() => page.getByText(/, 21:30:00$/).count()).toBe(5);

    const runs = page.getByRole("region", { name: "Past runs" });
    await button(page, "Run now").click();
    await runs.getByText("Completed").waitFor();
    await expectSound(page);

    await button(page, "Edit").click();
    await page.getByLabel("Starts").selectOption("On a signed webhook");
    await button(page, "Save").click();
    const secret = await page.getByText(/^whsec_/).textContent();
    await page.getByText(`${server.url}/automations/nightly/trigger`).waitFor();
    await button(page, "Pause").click();
    await page.getByText("Paused by admin.").waitFor();
    expect(await deliver(server.url, "nightly", signed("{}", { secret }))).toBe("202 accepted");
    await runs.getByText("The automation is paused.").waitFor();
    expect(await server.client.automations.get("nightly")).toMatchObject({
      maxBudgetUsd: 1.5,
      isolation: "branch",
      prompt: "Tidy <b>up</b>.",
    });
    await page.setViewportSize(PHONE.viewport);
    await button(page, "Menu").waitFor();
    await expectSound(page);

    await runs.getByRole("link", { name: "Thread" }).click();
    await page.getByText("All tidy.").waitFor();
    await visit(page, "/automations");
    await page.getByRole("link", { name: /^nightly Webhook Paused/ }).click();
    await page.getByText("Paused by admin.").waitFor();
    expect(await page.getByText(/^whsec_/).count()).toBe(0);
  },
);
