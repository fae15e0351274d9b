import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Locator, Page } from "playwright-core";
import { expect } from "vitest";
import type { ModelRequest, Reply } from "../../src/testing/index.js";
import { writeFiles } from "../support/scratch.js";
import { startTestServer, type TestServerOptions } from "../support/server.js";

export const conversation = (page: Page) => page.getByRole("region", { name: "Conversation" });
export const completed = (page: Page, index = 0) =>
  conversation(page).getByText("Completed", { exact: true }).nth(index).waitFor();
export const messageBox = (page: Page) => page.getByRole("textbox", { name: "Message" });
export const gone = (part: Locator) => part.waitFor({ state: "detached" });

/** Waits until a person could press it as the page stands: on the screen, and under nothing else. */
export async function expectInSight(part: Locator) {
  const isInSight = () =>
    part.evaluate((element) => {
      const { x, y, width, height } = element.getBoundingClientRect();
      return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    });
  await expect.poll(isInSight).toBe(true);
}

/** The error that is tied to a field, as a screen reader would give it. */
export async function expectFault(field: Locator, words: RegExp | undefined) {
  const fault = () =>
    field.evaluate((input) =>
      input.ariaInvalid
        ? document.getElementById(input.getAttribute("aria-describedby") ?? "")?.textContent
        : undefined,
    );
  await expect.poll(fault).toEqual(words && expect.stringMatching(words));
}

/** A server for many tests. Each has a workspace of its own, and says what the model answers to its own prompts. */
export async function startConsole(options: TestServerOptions = {}, otherwise = (_: ModelRequest) => "Done.") {
  const plays = new Map<string, Reply[]>();
  const script = (request: ModelRequest) => {
    const [, replies] = [...plays].find(([prompt]) => request.prompt.includes(prompt)) ?? [];
    return replies?.[request.turn] ?? otherwise(request);
  };
  const server = await startTestServer({ script, ...options });

  function workspace(name: string, files = {}) {
    const folder = join(server.root, name);
    mkdirSync(folder);
    writeFiles(folder, files);
    return folder;
  }

  return Object.assign(server, {
    workspace,
    answers: (prompt: string, ...replies: Reply[]) => void plays.set(prompt, replies),
    async thread(name: string, { files = {}, ...request } = {}) {
      const folder = workspace(name, files);
      const { threadId } = await server.client.threads.create({ workingDirectory: name, ...request });
      return {
        threadId,
        folder,
        path: `/threads/${threadId}`,
        start: (prompt: string) => server.client.runs.create({ threadId, prompt }),
        runs: async () => (await server.client.threads.runs(threadId)).items.toReversed(),
      };
    },
    async as(name: string, scopes: string[], limits = {}) {
      return { url: server.url, token: (await server.client.tokens.create({ name, scopes, ...limits })).token };
    },
  });
}
