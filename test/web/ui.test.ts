// Whole jobs, each on a server of its own.
import { execFileSync } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Locator } from "playwright-core";
import { describe, expect, it } from "vitest";
import { SILENCE_LIMIT_MS } from "../../src/client/stream.js";
import { button, chromiumPath, expectSound, openUi, PHONE, send, visit } from "../support/browser.js";
import { heldText } from "../support/held-text.js";
import { scratchFolder } from "../support/scratch.js";
import { firstEvent, startTestServer } from "../support/server.js";
import { zipOf } from "../support/zip.js";
import { completed, conversation } from "./support.js";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const LOST_CONNECTION = /net::ERR_/;

const call = (name: string, input: object) => ({ toolCalls: [{ name, input }] });

/** A reply that stops after `first` until it is released. */
function heldReply(first: string, rest: string) {
  const { text, release } = heldText(first, rest);
  return { reply: { text }, release };
}

it("ships the licences of the libraries and fonts in the bundle", () => {
  const built = (name: string) => readFileSync(new URL(`../../dist/web/${name}`, import.meta.url), "utf8");
  expect(built("licences.txt")).toMatch(/## react-dom[^#]*Permission is hereby granted/);
  expect(built("font-licences.txt")).toMatch(/inter.*Open Font License.*jetbrains-mono.*Open Font License/s);
});

it.skipIf(!chromiumPath)("lets a browser's own EventSource read a run once, and then stop", async () => {
  const server = await startTestServer({ script: ["Hi."] });
  const [{ runId, events }, page] = await Promise.all([server.run("Hi."), openUi(server)]);
  const read = await page.evaluate(`new Promise((resolve) => {
    const source = new EventSource("/runs/${runId}/events");
    const ids = [];
    source.onmessage = ({ lastEventId }) => ids.push(Number(lastEventId));
    source.onerror = () => source.readyState === EventSource.CLOSED && resolve(ids);
  })`);
  expect(read).toEqual(events.map(({ seq }) => seq));
});

describe.skipIf(!chromiumPath)("the console", () => {
  it("streams a run: text before the end, a spinner that becomes a result, a refusal, and markup as text", async () => {
    const markup = '<img src="x" onerror="document.title=1">';
    const held = heldReply("Looking **now**.", ` ${markup} ![chart](http://127.0.0.1:9/leak.png)`);
    const server = await startTestServer({ sandbox: { mode: "off" }, agents: { default: { policy: "trusting" } } });
    server.model.push(
      {
        ...held.reply,
        thinking: "A private plan.",
        ...call("Bash", { command: "printf '1%%\\r99%%\\n'; until [ -f go ]; do sleep 0.1; done; cat go" }),
      },
      call("Read", { file_path: join(server.home, "anything") }),
      "```ts\nconst done = true;\n```",
    );
    const page = await openUi(server);
    expect(page.url()).not.toContain("token");
    expect(await page.evaluate("document.cookie")).toBe("");

    await send(page, "Check <b>this</b>");
    await conversation(page).locator("strong", { hasText: "now" }).waitFor();
    await conversation(page).getByText("Iteration 1 of 20").waitFor();
    expect(await page.getByText("A private plan.").count()).toBe(0);
    held.release();

    const card = page.locator(".tool", { hasText: "Bash" });
    await card.getByRole("img", { name: "Running" }).waitFor();
    await card.locator(".live-output").getByText("99%", { exact: true }).waitFor();
    // The command must not find the file before its content, and the page must have stopped moving before the click.
    writeFileSync(join(server.root, "going"), "<script>output</script>");
    renameSync(join(server.root, "going"), join(server.root, "go"));
    await completed(page);
    await page.locator(".hljs-keyword", { hasText: "const" }).waitFor();
    await card.getByRole("img", { name: "Succeeded" }).click();
    await card.getByText("<script>output</script>").waitFor();

    const [refused] = (await server.client.audit.list({ outcome: "refused" })).items;
    expect(await page.locator(".tool", { hasText: "Refused" }).innerText()).toContain(`Rule: ${refused?.rule}`);
    await page.getByText("Thought process").click();
    await page.getByText("A private plan.").waitFor();
    expect(await conversation(page).innerText()).toContain(markup);
    expect(await conversation(page).innerText()).toContain("Check <b>this</b>");
    expect(await conversation(page).locator("img, b, script").count()).toBe(0);
    await expectSound(page);

    await page.getByRole("link", { name: "Audit" }).click();
    await page.getByLabel("Outcome").selectOption("refused");
    await expect
      .poll(() => page.locator(".audit summary").allInnerTexts(), { timeout: 20_000 })
      .toEqual([expect.stringContaining("Read")]);
    await button(page, "Verify").click();
    await page.getByText("The trail is intact").waitFor();
    await expectSound(page);
    await page.getByRole("link", { name: "Usage" }).click();
    await page.getByRole("img", { name: /Cost by day.*\$/ }).waitFor();
    expect(await page.locator(".stats").innerText()).toMatch(/From cache\s+0%/);
    await expectSound(page);
  });

  it("approves, edits, denies and answers, on a phone and in the inbox of another tab", async () => {
    const server = await startTestServer({ agents: { default: { policy: "careful" } } });
    const options = ["Red", "Blue"].map((label) => ({ label, description: `All in ${label}` }));
    server.model.push(
      call("Write", { file_path: join(server.root, "yes.txt"), content: "approved line\n" }),
      call("Write", { file_path: join(server.root, "long.txt"), content: "a line\n".repeat(60) }),
      call("Bash", { command: "touch asked.txt" }),
      call("Bash", { command: "touch denied.txt" }),
      call("AskUserQuestion", {
        questions: [{ question: "Which colour?", header: "Colour", options, multiSelect: false }],
      }),
      "All settled.",
    );
    const page = await openUi(server, PHONE);
    await send(page, "Make the files");
    await page.locator(".approval .diff-line.added", { hasText: "approved line" }).waitFor();
    await page.getByText("Waiting for you").waitFor();
    await expectSound(page);

    const inbox = await page.context().newPage();
    await inbox.goto(`${server.url}/ui/#/approvals`);
    await button(inbox, "Approve").click();
    await page.locator(".approval", { hasText: "long.txt" }).waitFor();
    await page
      .locator(".run-status")
      .getByText(/^\$0\.\d+$/)
      .waitFor();
    expect(await page.locator(".approval").count()).toBe(1);
    expect(readFileSync(join(server.root, "yes.txt"), "utf8")).toBe("approved line\n");

    // A request that is taller than the screen opens at its top.
    const topOf = async (part: Locator) => (await part.boundingBox())?.y ?? Number.NaN;
    const gap = async () => (await topOf(page.locator(".approval"))) - (await topOf(conversation(page)));
    await expect.poll(async () => Math.round(await gap()), { timeout: 20_000 }).toBe(12);
    await button(page, "Edit").click();
    await page.getByLabel("Content", { exact: true }).fill('"Shorter"\n');
    await button(page, "Approve").click();
    await page.locator(".approval", { hasText: "touch asked.txt" }).waitFor();
    expect(readFileSync(join(server.root, "long.txt"), "utf8")).toBe('"Shorter"\n');

    await button(page, "Edit").click();
    await page.getByLabel("Command").fill("touch edited.txt");
    await button(page, "Approve").click();
    await inbox.locator(".approval", { hasText: "touch denied.txt" }).waitFor();
    await inbox.close();

    await page.locator(".approval", { hasText: "touch denied.txt" }).getByLabel("Reason").fill("Not that one");
    await button(page, "Deny").click();
    await page.getByRole("radio", { name: "Blue" }).check();
    await expectSound(page);
    await button(page, "Submit answer").click();
    await completed(page);

    const made = ["asked.txt", "edited.txt", "denied.txt"].filter((name) => existsSync(join(server.root, name)));
    expect(made).toEqual(["edited.txt"]);
    expect(JSON.stringify(server.model.requests[4]?.body)).toContain("Not that one");
    expect(JSON.stringify(server.model.requests[5]?.body)).toMatch(/Which colour\?[^{}]*=[^{}]*Blue/);
    expect(await page.locator(".tool", { hasText: "Answered by" }).innerText()).toMatch(/Which colour\?\s+Blue/);
    await button(page, "Menu").click();
    await button(page, "Close menu").click();
    await button(page, "Menu").click();
    await page.getByRole("link", { name: "Approvals", exact: true }).click();
    await page.getByText("Nothing needs you").waitFor();
  });

  it("serves a token that has one agent and one workspace, with long names on a phone", async () => {
    const long = "a_long_name_".repeat(8);
    const policy = join(
      scratchFolder({ "policy.yaml": "extends: standard\nrules: [{ pattern: Grep, tier: confirm }]" }),
      "policy.yaml",
    );
    const server = await startTestServer({
      files: { [`${long}/${long}.txt`]: "text" },
      agents: { helper: { policy } },
    });
    const options = ["Red", "Blue"].map((label) => ({ label, description: label }));
    server.model.push(
      call("Grep", { pattern: "one\u202Etwo" }),
      call("AskUserQuestion", { questions: [{ question: "Which?", header: "Colour", options, multiSelect: false }] }),
      call("Write", { file_path: "empty.txt", content: "" }),
      "Done.",
    );
    const limits = { scopes: ["read", "run", "approve"], agents: ["helper"], workspaces: [long] };
    const { token } = await server.client.tokens.create({ name: "guest", ...limits });
    const page = await openUi({ url: server.url, token }, PHONE);
    await expect.poll(() => page.getByLabel("Agent").inputValue(), { timeout: 20_000 }).toBe("helper");
    await expect.poll(() => page.getByLabel("Workspace").inputValue(), { timeout: 20_000 }).toContain(long);
    await send(page, "Search");
    await page.locator(".approval", { hasText: "one⟨U+202E⟩two" }).waitFor();

    // The rest of a double click or of a held key, which began on a card that has gone, approves nothing.
    await button(page, "Approve").hover();
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    await page.locator("main").focus();
    await page.keyboard.down("Enter");
    await button(page, "Approve").focus();
    await page.keyboard.down("Enter");
    await page.keyboard.up("Enter");
    await button(page, "Deny").click();
    await button(page, "Decline").click();
    await completed(page);
    expect((await server.client.approvals.list()).items.map(({ status }) => status)).toEqual(["denied", "denied"]);
    expect(await page.locator(".tool", { hasText: "Which?" }).innerText()).not.toContain("multiSelect");
    await page.locator(".tool", { hasText: "empty.txt" }).getByText("No lines changed.").waitFor();

    await page.getByRole("link", { name: "Files" }).click();
    await page.getByRole("link", { name: `${long}.txt` }).click();
    await page.getByText("text", { exact: true }).waitFor();
    await expectSound(page);
    await visit(page, "/flows");
    await button(page, "Run").first().click();
    expect(await page.getByLabel("Agent").inputValue()).toBe("helper");
    expect((await page.getByRole("button", { name: /^Start in/ }).boundingBox())?.x).toBeGreaterThan(0);
  });

  it("shows each thing once through a reload and a server restart in mid-run", async () => {
    const server = await startTestServer({ files: { "notes.txt": "kept" } });
    server.model.push(
      { text: "First step.", ...call("Read", { file_path: join(server.root, "notes.txt") }) },
      { text: "Half an ans", hang: true },
      "The whole answer.",
    );
    const page = await openUi(server, { expectedErrors: LOST_CONNECTION });
    await send(page, "Read the notes");
    await page.getByText("Half an ans").waitFor();
    await page.getByRole("textbox", { name: "Message" }).fill("A draft");
    await page.reload();
    await page.getByText("Half an ans").waitFor();
    expect(await page.locator(".markdown").allInnerTexts()).toEqual(["First step.", "Half an ans"]);

    await server.restart(async () => {
      await page.getByText("Reconnecting").waitFor();
      await button(page, "Send").click();
      await page.getByText("Your draft is kept").waitFor();
    });
    await completed(page);
    await page.getByText("Reconnecting").waitFor({ state: "hidden" });
    expect(await page.locator(".markdown").allInnerTexts()).toEqual(["First step.", "The whole answer."]);
    expect(await page.locator(".tool").count()).toBe(1);
    expect(await page.locator(".prompt").allInnerTexts()).toEqual(["Read the notes"]);
    expect(await page.getByRole("textbox", { name: "Message" }).inputValue()).toBe("A draft");
  });

  it("catches up with a run that ended while the tab was offline, and shows earlier steps", async () => {
    const server = await startTestServer({ agents: { default: { policy: "careful" } } });
    const searches = Array.from({ length: 80 }, (_, index) => ({ name: "NoSuchTool", input: { query: `q${index}` } }));
    server.model.push({ toolCalls: searches }, call("Bash", { command: "touch done.txt" }), "Finished unseen.");
    const { threadId } = await server.client.threads.create({ workingDirectory: "." });
    const { runId } = await server.client.runs.create({ threadId, prompt: "The first" });
    const { payload } = await firstEvent(server.client.runs.events(runId), "approval.requested");
    for (let queued = 0; queued < 8; queued++) {
      const later = await server.client.runs.create({ threadId, prompt: `Later ${queued}` });
      await server.client.runs.cancel(later.runId);
    }
    const page = await openUi(server, { path: `/threads/${threadId}`, expectedErrors: LOST_CONNECTION });

    // A connection that died without a word: the request is never answered.
    const requests = new EventEmitter();
    const swallowed = once(requests, "request");
    await page.route(`**/runs/${runId}/events*`, () => requests.emit("request"), { times: 1 });
    await conversation(page).getByText("Cancelled before it began").nth(7).waitFor();
    await conversation(page).getByText("The first").waitFor();
    await swallowed;
    await page.context().setOffline(true);
    await page.getByText("Reconnecting").waitFor();
    await server.client.approvals.answer(payload.approvalId, { decision: "approve" });
    await server.client.runs.wait(runId);
    await page.context().setOffline(false);
    await page.locator(".tool", { hasText: "touch done.txt" }).waitFor({ timeout: SILENCE_LIMIT_MS / 2 });
    await page.getByText("Finished unseen.").waitFor();
    expect(await page.locator(".approval").count()).toBe(0);

    expect(await page.locator(".tool").count()).toBe(41);
    await button(page, "Show earlier steps (40)").click();
    await page.getByText("q0", { exact: true }).waitFor();
    expect(await page.locator(".tool").count()).toBe(81);
  });

  it("rewinds a run, asks before overwriting newer work, undoes the rewind, and forks", async () => {
    const server = await startTestServer({ files: { "a.txt": "before\n", ".gitignore": "*.cfg\n" } });
    const file = join(server.root, "a.txt");
    server.model.push(
      call("Read", { file_path: file }),
      call("Edit", { file_path: file, old_string: "before", new_string: "after" }),
      call("Write", { file_path: "b.txt", content: "new\n" }),
      call("Write", { file_path: "local.cfg", content: "new\n" }),
      "Edited.",
    );
    const { threadId } = await server.run("Change it");
    const page = await openUi(server, { path: `/threads/${threadId}`, expectedErrors: /409.*\/rewind$/ });
    await page.getByText("2 files changed, and 1 unsaved").waitFor();
    await page.getByRole("link", { name: "Changes" }).press("Enter");
    await page.getByRole("heading", { level: 2, name: "Change it" }).waitFor();
    expect(await page.locator(":focus").allInnerTexts()).toEqual(["Changes"]);
    await page.locator(".diff-line.removed", { hasText: "before" }).waitFor();

    await page.getByText("local.cfg (ignored, added)").waitFor();
    writeFileSync(file, "mine\n");
    writeFileSync(join(server.root, "b.txt"), "mine too\n");
    await button(page, "Rewind").click();
    await page.getByRole("dialog").getByText("a.txt").waitFor();
    await button(page.getByRole("dialog"), "Rewind").click();
    await page.getByRole("dialog").getByLabel("Keep b.txt").check();
    expect(readFileSync(file, "utf8")).toBe("mine\n");
    await expectSound(page);
    await button(page, "Rewind anyway").click();
    await page.getByText("1 file restored").waitFor();
    expect(readFileSync(file, "utf8")).toBe("before\n");

    await page.getByRole("link", { name: "Conversation" }).click();
    expect(readFileSync(join(server.root, "b.txt"), "utf8")).toBe("mine too\n");
    await button(page, "Undo rewind").click();
    await page.getByRole("dialog").getByText("Change it").waitFor();
    await button(page.getByRole("dialog"), "Undo rewind").click();
    await button(page, "Fork").click();
    await page.getByRole("link", { name: "Forked" }).waitFor();
    expect(readFileSync(file, "utf8")).toBe("mine\n");
    expect(page.url()).not.toContain(threadId);
  });

  it("sends skills and images, then steers, queues and stops, by keyboard", async () => {
    const held = heldReply("Working on it.", "");
    const server = await startTestServer({
      files: { ".claude/skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidies up.\n---\nBe tidy." },
      script: [held.reply, { text: "Changing course.", hang: true }, "The queued answer."],
    });
    const page = await openUi(server);
    await button(page, "Skills").click();
    await page.getByRole("checkbox", { name: "tidy" }).check();
    await button(page, "Done").click();
    const message = page.getByRole("textbox", { name: "Message" });
    await message.evaluate((box, pixel) => {
      const clipboardData = new DataTransfer();
      clipboardData.items.add(
        new File([Uint8Array.from(atob(pixel), (byte) => byte.charCodeAt(0))], "dot.png", { type: "image/png" }),
      );
      box.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
    }, PIXEL);
    await button(page, "Remove dot.png").waitFor();
    // A look at another screen costs the draft neither its image nor its skill.
    await visit(page, "/approvals");
    await page.getByText("Nothing needs you").waitFor();
    await page.goBack();
    await button(page, "Remove dot.png").waitFor();
    await message.fill("Begin");
    await message.press("Enter");
    await page.getByText("Skill: tidy").waitFor();
    await page.getByText("Working on it.").waitFor();
    expect(JSON.stringify(server.model.requests[0]?.body)).toContain('"type":"image"');

    await page.getByLabel("While busy").selectOption("steer");
    await message.fill("Go left");
    await message.press("Enter");
    await expect.poll(() => message.inputValue(), { timeout: 20_000 }).toBe("");
    held.release();
    await page.getByText("Changing course.").waitFor();
    await page.getByText("Added while it worked").waitFor();

    await page.getByLabel("While busy").selectOption("queue");
    await message.fill("Then this");
    await message.press("Enter");
    await button(page, "Remove from queue").waitFor();
    await button(page, "Stop").press("Enter");
    await conversation(page).getByText("Stopped").waitFor();
    await page.getByText("The queued answer.").waitFor();
  });

  it("signs in by token, and manages workspaces, files, skills, threads and the policy", async () => {
    const server = await startTestServer();
    await server.client.threads.create({ workingDirectory: ".", title: "Alpha" });
    await server.client.threads.create({ workingDirectory: ".", title: "Beta" });
    const page = await openUi({ ...server, token: "wrong" }, { expectedErrors: /401/ });
    await page.getByText("That link did not sign you in").waitFor();
    await expectSound(page);
    await page.getByLabel("Token").fill(server.token);
    await button(page, "Sign in").click();

    const threads = page.getByRole("list", { name: "Threads" });
    await threads.getByText("Alpha").waitFor();
    await page.getByLabel("Search threads").fill("bet");
    await threads.getByText("Alpha").waitFor({ state: "hidden" });
    await threads.getByText("Beta").waitFor();

    await page.getByRole("link", { name: "Workspaces" }).click();
    execFileSync("git", ["init", "--quiet", join(server.root, "origin")]);
    await button(page, "Import from git").click();
    await page.getByLabel("Repository URL").fill(join(server.root, "origin"));
    await page.getByLabel("Name").fill("copy");
    await button(page, "Import").click();
    await button(page, "Delete copy").waitFor();

    const buffer = await zipOf({ "<i>x#?.md": "# Hello", ".claude/skills/bad/SKILL.md": "---\nname: [\n---" });
    await page
      .locator("input[type=file][accept*=zip]")
      .setInputFiles({ name: "site (1).zip", mimeType: "application/zip", buffer });
    await button(page, "Import").click();
    await page.getByRole("link", { name: /^site/ }).click();
    await page.getByRole("link", { name: "<i>x#?.md" }).click();
    await page.getByText("# Hello").waitFor();
    await expectSound(page);

    await page.getByRole("link", { name: "Skills" }).click();
    await page.getByLabel("Workspace").selectOption("site 1");
    await page.getByText("Not loaded.").waitFor();
    await expectSound(page);
    await page.getByRole("link", { name: "New skill" }).click();
    await page.getByLabel("Name").fill("greet");
    await page.getByLabel("Description").fill("Greets people.");
    await page.getByLabel("Instructions").fill("Say hello.");
    await button(page, "Save").click();
    await page.getByRole("link", { name: /^greet/ }).waitFor();
    expect(readFileSync(join(server.root, "site 1/.claude/skills/greet/SKILL.md"), "utf8")).toContain("Say hello.");

    const skill = await zipOf({
      "tidy/SKILL.md": "---\nname: tidy\ndescription: Tidies.\nlicense: MIT\n---\nBe tidy.",
    });
    await page
      .locator("input[type=file]")
      .setInputFiles({ name: "tidy.zip", mimeType: "application/zip", buffer: skill });
    await button(page, "Install").click();
    await page.getByRole("link", { name: /^tidy/ }).click();
    await page.getByLabel("Instructions").fill("Be very tidy.");
    await button(page, "Save").click();
    await page.getByRole("link", { name: /^tidy/ }).waitFor();
    expect(readFileSync(join(server.root, "site 1/.claude/skills/tidy/SKILL.md"), "utf8")).toMatch(
      /MIT.*Be very tidy/s,
    );

    await visit(page, "/policy");
    await page.getByRole("textbox", { name: "Command" }).fill("git push origin main");
    await page.getByRole("heading", { name: "Waits for a person" }).waitFor();
    await expectSound(page);
  });
});
