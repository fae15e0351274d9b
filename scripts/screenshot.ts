// Takes the README's picture from the demo: `npm run build && npx tsx scripts/screenshot.ts`.
// It needs the box, and Chromium at /usr/bin/chromium or at CHROMIUM.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

const inClone = (path: string): string => fileURLToPath(new URL(`../${path}`, import.meta.url));

async function signInLink(output: Readable): Promise<string> {
  for await (const line of createInterface({ input: output })) {
    const link = /http\S+#token=\S+/.exec(line)?.[0];
    if (link) return link;
  }
  throw new Error("The demo did not start.");
}

const scratch = mkdtempSync(join(tmpdir(), "longrein-picture-"));
const demo = spawn(process.execPath, [inClone("dist/cli/main.js"), "serve", "--demo", "--port", "0"], {
  cwd: scratch,
  env: { PATH: process.env.PATH, HOME: join(scratch, "home"), TMPDIR: scratch },
  stdio: ["ignore", "pipe", "inherit"],
});
const stopped = once(demo, "exit");
try {
  await using browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
  const page = await browser.newPage({ viewport: { width: 1240, height: 884 }, reducedMotion: "reduce" });
  page.setDefaultTimeout(120_000);
  await page.goto(await signInLink(demo.stdout));
  await page.getByRole("button", { name: "Start the demo" }).click();
  await page.getByRole("link", { name: "Open the shop" }).waitFor();
  await page.getByRole("button", { name: "Approve", exact: true }).waitFor();
  if ((await page.locator("body").innerText()).includes(scratch))
    throw new Error("The page shows a path of this machine.");
  await page.screenshot({ path: inClone("docs/screenshot.png"), animations: "disabled" });
} finally {
  demo.kill();
  await stopped;
  rmSync(scratch, { recursive: true, force: true });
}
