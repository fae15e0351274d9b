import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import type { AxeResults } from "axe-core";
import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import { whenFileIsDone } from "./lifetime.js";
import { findProgram, locateProgram } from "./programs.js";

export const chromiumPath = findProgram("chromium");
/** Chromium without a desktop's windows and services, which takes 40% less time. Only Debian has it as a package. */
export const lightChromiumPath = locateProgram("chromium-headless-shell") ?? chromiumPath;
export const PHONE = { viewport: { width: 375, height: 740 }, isMobile: true, hasTouch: true };

const WAIT_MS = 45_000;
/** With no graphics card, one that turns has the whole page drawn sixty times a second. */
const STILL_SPINNERS = `{
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(".spinner { animation: none }");
  document.adoptedStyleSheets.push(sheet);
}`;
const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");

const browsers = new Map<string, Promise<Browser>>();

function browserOfThisFile(executablePath: string) {
  if (!browsers.has(executablePath)) {
    const launched = chromium.launch({ executablePath });
    browsers.set(executablePath, launched);
    whenFileIsDone(async () => {
      browsers.delete(executablePath);
      await (await launched).close();
    });
  }
  return browsers.get(executablePath);
}

export interface UiOptions extends BrowserContextOptions {
  /** The screen to open after signing in, such as `/approvals`. */
  path?: string;
  /** Console errors that the test brings about on purpose. */
  expectedErrors?: RegExp;
  /** For what only a desktop's Chromium has, such as notifications. */
  wholeBrowser?: boolean;
}

/**
 * A blank page in a context of its own in the file's one browser. The test fails if any page of that context logs an
 * error or asks for anything outside `origins`.
 */
export async function newPage(
  origins: string[],
  { expectedErrors, wholeBrowser, ...options }: Omit<UiOptions, "path"> = {},
) {
  const browser = await browserOfThisFile(wholeBrowser ? chromiumPath : lightChromiumPath);
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
  context.setDefaultTimeout(WAIT_MS);
  await context.addInitScript(STILL_SPINNERS);
  const faults: string[] = [];
  context.on("weberror", (fault) => faults.push(String(fault.error().stack)));
  context.on("console", (message) => {
    const line = `${message.text()} ${message.location().url}`;
    if (message.type() === "error" && !expectedErrors?.test(line)) faults.push(line);
  });
  context.on("request", (request) => {
    if (!origins.some((origin) => request.url().startsWith(`${origin}/`)))
      faults.push(`The page asked for ${request.url()}`);
  });
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  return context.newPage();
}

/** Signs in to the built UI through its link, in a `newPage`. */
export async function openUi(server: { url: string; token: string }, { path, ...options }: UiOptions = {}) {
  const page = await newPage([server.url], options);
  await page.goto(`${server.url}/ui/#token=${encodeURIComponent(server.token)}`);
  await page.getByRole("heading", { level: 1 }).waitFor();
  if (path) await visit(page, path);
  return page;
}

export async function visit(page: Page, path: string) {
  await page.goto(new URL(`#${path}`, page.url()).href);
}

export function button(within: Page | Locator, name: string) {
  return within.getByRole("button", { name, exact: true });
}

export async function send(page: Page, message: string) {
  await page.getByRole("textbox", { name: "Message" }).fill(message);
  await button(page, "Send").click();
}

/** Checks the page as it stands, in both themes, for axe's serious findings and for anything wider than the window. */
export async function expectSound(page: Page) {
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(AXE);
  for (const [colorScheme, rules] of [
    ["dark", "runOnly: ['color-contrast']"],
    ["light", ""],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    // Otherwise it also describes each element that passed.
    const check = `axe.run({ resultTypes: ['violations'], ${rules} }).then((all) => all.violations)`;
    const violations = await page.evaluate<AxeResults["violations"]>(check);
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    expect(
      serious.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`)),
    ).toEqual([]);
  }
  const tooWide = await page.evaluate(`[...document.querySelectorAll("html, main, .page-scroll, dialog")]
    .filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.className || box.tagName)`);
  expect(tooWide).toEqual([]);
}
