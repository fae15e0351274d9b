import { expect, it } from "vitest";
import { button, chromiumPath, expectSound, openUi, PHONE, visit } from "../support/browser.js";
import { startTestServer } from "../support/server.js";
import { handoff, playing, signal, step } from "./support.js";

const flow = {
  key: "triage",
  title: "Triage and fix",
  description: "Sizes up a bug, fixes it and has the fix reviewed.",
  inputs: { bug: { description: "What is wrong." } },
  steps: [
    step("triage", { routing: { kind: "branch", branches: { large: "plan", small: "patch", "not a bug": "end" } } }),
    step("plan"),
    step("patch"),
    step("review", { routing: { kind: "microloop", loop_target: "patch", max_iterations: 2 } }),
  ],
};

it.skipIf(!chromiumPath)(
  "starts a flow, draws it live, takes the answer to its pause and opens each step",
  async () => {
    const server = await startTestServer({
      files: { ".longrein/flows/triage.yaml": JSON.stringify(flow) },
      script: playing({
        "triage.route": signal({ route: "small" }),
        "patch.work": "I changed the rounding.",
        "review.finalize": handoff({
          status: "UNVERIFIED",
          summary: "Negative totals still round the wrong way.",
          notes_for_next_step: "Handle them in `round()`.",
        }),
      }),
    });
    const page = await openUi(server);
    // The list of workspaces comes late, and must not close the dialog that is open by then.
    let release = () => {};
    const released = new Promise<void>((resolve) => {
      release = resolve;
    });
    await page.route(`${server.url}/workspaces`, (route) => released.then(() => route.continue()));
    await visit(page, "/flows");
    await page.reload();
    await button(page.getByRole("article", { name: flow.title }), "Run").click();
    await page.getByRole("textbox", { name: "Bug" }).fill("Totals are a cent off.");
    release();
    await page.locator("option", { hasText: "(root)" }).waitFor({ state: "attached" });
    await page.getByRole("button", { name: /^Start in/ }).click();

    const box = (id: string) => page.getByRole("navigation", { name: "Steps" }).getByRole("link", { name: id });
    await box("review Needs you").waitFor();
    await page.getByRole("radio", { name: /^Go on/ }).check();
    await page.getByRole("article", { name: "The agent has a question" }).locator("[type=submit]").click();
    await box("plan Skipped").waitFor();
    await page.getByText("Negative totals still round the wrong way.").waitFor();

    expect((await server.client.flows.listRuns()).items).toMatchObject([{ flowKey: "triage", status: "completed" }]);

    await box("patch Verified").click();
    await page.getByRole("region", { name: "Step patch" }).getByText("Work", { exact: true }).click();
    await page.getByText("I changed the rounding.").waitFor();
    await expectSound(page);
    await page.setViewportSize(PHONE.viewport);
    await button(page, "Menu").waitFor();
    await expectSound(page);
  },
  120_000,
);
