import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { button, chromiumPath, expectSound, openUi, PHONE } from "../support/browser.js";
import { startTestServer } from "../support/server.js";

const ada = { agent: "robot", userId: "ada" };

it.skipIf(!chromiumPath)("lets a person find, edit, export and delete memories in the UI", async () => {
  const server = await startTestServer();
  const { memories } = server.client;
  await memories.create({ ...ada, content: "Lives in Leeds" });
  await memories.create({ ...ada, content: `Wrote <img src=x> on ${"a".repeat(120)}`, type: "event" });
  await memories.create({ agent: "robot", userId: "", content: "The kitchen is to the left" });
  await memories.updateProfile({ ...ada, key: "name", value: "Ada" });
  const page = await openUi(server, { path: "/memories" });
  const dialog = page.getByRole("dialog");
  const submit = async (label: string) => {
    await button(dialog, label).click();
    await dialog.waitFor({ state: "detached" });
  };

  await page.getByRole("link", { name: /^ada/ }).click();
  await page.getByText("Wrote <img src=x>").waitFor();
  await page.setViewportSize(PHONE.viewport);
  await button(page, "Menu").waitFor();
  await expectSound(page);
  await page.getByLabel("Search", { exact: true }).fill("living");
  await page.getByText("Wrote <img").waitFor({ state: "detached" });
  await button(page, "Edit memory").click();
  await dialog.getByLabel("Text").fill("Lives in York");
  await submit("Save");
  await page.getByText("Lives in York").waitFor();
  await button(page, "Edit name").click();
  await dialog.getByLabel("Value").fill("Ada Lovelace");
  await submit("Save");

  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "Export" }).click(),
  ]);
  const exported = readFileSync(await download.path(), "utf8");
  expect(exported).toMatch(/Ada Lovelace.*Lives in York/s);
  expect(exported).not.toContain("kitchen");

  await button(page, "Delete memory").click();
  await submit("Delete");
  expect((await memories.list(ada)).items).toMatchObject([{ type: "event" }]);
  await button(page, "Forget all").click();
  await submit("Forget");
  await page.getByRole("link", { name: /^No named user/ }).waitFor();
  expect((await memories.owners()).items).toEqual([{ agent: "robot", userId: "" }]);
});
