import { expect, it } from "vitest";
import { button, chromiumPath, expectSound, openUi, PHONE, send, visit } from "../support/browser.js";
import { startTestServer } from "../support/server.js";
import { completed, expectFault } from "../web/support.js";

it.skipIf(!chromiumPath)("lets a person make, try, change and restore an agent, and make its environment", async () => {
  const server = await startTestServer({ script: () => "Hello." });
  const { agents, environments } = server.client;
  const page = await openUi(server, { path: "/agents/environments", expectedErrors: /status of 40[09]/ });
  const field = (label: string) => page.getByLabel(label, { exact: true });
  const save = async (said: string, label = "Save") => {
    await button(page, label).click();
    await page.getByText(said).waitFor();
  };

  await page.getByRole("link", { name: "New environment" }).click();
  await field("Name").fill("python");
  await field("Allowed hosts").fill("pypi.org, files.pythonhosted.org");
  await save("python is saved, as version 1.");
  expect((await environments.get("python")).definition).toEqual({
    allowedDomains: ["pypi.org", "files.pythonhosted.org"],
  });

  await page.getByRole("link", { name: "Agents", exact: true }).click();
  await page.getByRole("link", { name: "New agent" }).click();
  await field("Name").fill("help");
  await field("Display name").fill("<b>Help</b>");
  await field("System prompt").fill("Be kind.");
  await field("Environment").fill("python");
  await field("Turns in a run").fill("Unlimited");
  await field("Other fields").fill("{ memory: true }");
  await button(page, "Save").click();
  await expectFault(field("Other fields"), /must be JSON/);
  await field("Other fields").fill('{ "skills": [] }');
  await field("Tools").fill("Read, Teleport");
  await button(page, "Save").click();
  await expectFault(field("Tools"), /unknown tool "Teleport"/);
  await field("Tools").fill("none");
  await save("help is saved, as version 1.");
  const { definition } = await agents.get("help");
  expect(definition).toMatchObject({ systemPrompt: "Be kind.", tools: [], skills: [], maxTurns: "unlimited" });

  await page.getByRole("heading", { name: "Versions" }).waitFor();
  await field("System prompt").fill("Be brief.");
  await send(page, "Hi.");
  await completed(page);
  expect(server.model.requests.at(-1).system).toContain("Be brief.");
  expect((await agents.get("help")).version).toBe(1);

  await page.goBack();
  await page.getByText("Not saved yet.").waitFor();
  await agents.update("help", { ...definition, model: "opus" });
  await save("This agent was changed while you were editing it.");
  await save("help is saved, as version 3.", "Overwrite");
  await page.getByText("Version 2", { exact: true }).click();
  await page.setViewportSize(PHONE.viewport);
  await button(page, "Menu").waitFor();
  await expectSound(page);
  await save("It is restored, as version 4.", "Restore version 2");
  await expect.poll(() => field("Model").inputValue()).toBe("opus");

  await button(page, "Archive").click();
  await button(page.getByRole("dialog"), "Archive").click();
  await page.getByRole("heading", { name: "Agents" }).waitFor();
  await visit(page, "/agents?archived=yes");
  await page.getByRole("link", { name: /<b>Help<\/b>.*Archived/ }).waitFor();
});
