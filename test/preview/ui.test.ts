import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import { describe, expect, it, onTestFinished } from "vitest";
import { hasBoxes } from "../box/support.js";
import { button, chromiumPath, expectSound, lightChromiumPath, PHONE } from "../support/browser.js";
import { startTestServer } from "../support/server.js";
import { APP, inBackground, untilPorts } from "./app.js";

const VITE = fileURLToPath(new URL("../../node_modules/vite/bin/vite.js", import.meta.url));
const heading = (text: string) => `document.querySelector("h1").textContent = "${text}"; import.meta.hot.accept();`;

async function launch(...args: string[]) {
  const browser = await chromium.launch({ executablePath: lightChromiumPath, args });
  onTestFinished(() => browser.close());
  return browser;
}

describe.skipIf(!hasBoxes || !chromiumPath)("a preview in a browser", () => {
  it("shows up in the thread, opens Vite with a click, and reloads hot", async () => {
    const files = {
      "index.html": '<h1></h1><script type="module" src="/main.js"></script>',
      "main.js": heading("One"),
    };
    const server = await startTestServer({ script: inBackground, files });
    const { threadId } = await server.client.threads.create({ workingDirectory: ".", title: "Start the dev server" });
    const browser = await launch();
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
    await page.goto(`${server.url}/ui/#token=${server.token}`);
    await page.getByRole("link", { name: "Start the dev server" }).click();

    await server.run(`$ node ${VITE}`, { threadId });
    const link = page.getByRole("link", { name: "Open port 5173" });
    const [preview] = await Promise.all([page.context().waitForEvent("page"), link.click()]);
    await preview.getByRole("heading", { name: "One" }).waitFor();
    const [{ url }] = await untilPorts(server.client, threadId, [5173]);
    expect(preview.url()).toBe(url);
    expect(await preview.evaluate("[document.cookie, window.opener]")).toEqual(["", null]);
    await preview.evaluate("window.sameLoad = true");
    writeFileSync(join(server.root, "main.js"), heading("Two"));
    await preview.getByRole("heading", { name: "Two" }).waitFor();
    expect(await preview.evaluate("window.sameLoad")).toBe(true);
    await expectSound(page);
    await page.setViewportSize(PHONE.viewport);
    await expectSound(page);

    const stranger = await browser.newPage();
    await stranger.goto(`${url}deep/link?a=1`);
    await stranger.getByLabel("Token").fill(server.token);
    await button(stranger, "Sign in").click();
    await stranger.getByRole("heading", { name: "Two" }).waitFor();
    expect(stranger.url()).toBe(`${url}deep/link?a=1`);

    await page.bringToFront();
    await server.restart();
    await link.waitFor({ state: "detached" });
  });

  it("keeps a page from the API and from other previews, even when all are one site", async () => {
    const server = await startTestServer({
      script: inBackground,
      files: { "app.cjs": APP },
      previewUrl: "http://preview.example.test",
      allowedHosts: ["longrein.example.test"],
    });
    const { threadId } = await server.run("$ node app.cjs 4100 4200");
    const [first, second] = await untilPorts(server.client, threadId, [4100, 4200]);
    const browser = await launch(
      `--host-resolver-rules=MAP *.example.test ${new URL(server.url).host}`,
      "--no-proxy-server",
    );
    const page = await browser.newPage();
    const api = "http://longrein.example.test";
    await page.goto(`${api}/ui/#token=${server.token}`);
    await page.getByRole("heading", { level: 1 }).waitFor();
    for (const { url, port } of [second, first]) {
      await page.goto(`${url}page`);
      await page.getByRole("heading", { name: `Port ${port}` }).waitFor();
    }

    const reach = (url: string) =>
      page.evaluate(`Promise.all([
        fetch("${url}", { credentials: "include" }).then(() => true, () => false),
        new Promise((done) => document.body.append(Object.assign(document.createElement("script"),
          { src: "${url}", onload: () => done(true), onerror: () => done(false) }))),
        new Promise((done) => Object.assign(new WebSocket("${url.replace("http", "ws")}"),
          { onopen: () => done(true), onerror: () => done(false) })),
      ])`);
    expect(await reach(`${first.url}secret.js`)).toEqual([true, true, true]);
    expect(await reach(`${second.url}secret.js`)).toEqual([false, false, false]);
    expect(await reach(`${api}/gateway`)).toEqual([false, false, false]);
    expect(await reach(`${api}/threads`)).toEqual([false, false, false]);
    await page.evaluate(`fetch("${api}/threads", { method: "POST", mode: "no-cors", credentials: "include",
      body: '{"workingDirectory": "."}' }).catch(() => {})`);
    expect((await server.client.threads.list()).items).toHaveLength(1);
    expect(await page.evaluate("document.cookie")).toBe("");
  });
});
