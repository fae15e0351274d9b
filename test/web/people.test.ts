import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { button, chromiumPath, expectSound, newPage, openUi, PHONE, send } from "../support/browser.js";
import { shared } from "../support/lifetime.js";
import { startProvider } from "../support/people.js";
import { openUiAs } from "../support/people-in-browser.js";
import { calls } from "../support/runtime.js";
import { scratchFolder } from "../support/scratch.js";
import { startTeam } from "../team/team.js";

const ANA = { login: "ana", groups: ["engineers"] };
const POLICY = `extends: standard
rules:
  - { pattern: Write, tier: confirm, approvers: { groups: [release], excludeStarter: true } }
`;

describe.skipIf(!chromiumPath)("people in the console", () => {
  const world = shared(async () => {
    const provider = await startProvider();
    const team = await startTeam({
      script: [],
      agents: { default: { policy: join(scratchFolder({ "p.yaml": POLICY }), "p.yaml") } },
      ...provider.settings({ engineers: ["run", "approve"] }),
    });
    return { provider, team };
  });

  it("signs in at the provider, comes back to the screen that was asked for, and says why when it cannot", async () => {
    const { team, provider } = world();
    const page = await openUiAs(team, provider, ANA, { path: "/approvals" });
    await page.getByText("Signed in as").filter({ hasText: /ana/i }).waitFor();
    expect(page.url()).toBe(`${team.url}/ui/#/approvals`);
    await button(page, "Sign out").click();
    await page.getByRole("heading", { name: "Sign in to Longrein" }).waitFor();

    const stranger = await newPage([team.url, provider.url], { expectedErrors: /status of 401/ });
    await stranger.goto(`${team.url}/ui/`);
    provider.expect({ login: "zed", groups: ["choir"] });
    await stranger.getByRole("link", { name: "Sign in with your organisation" }).click();
    await stranger.getByRole("alert").filter({ hasText: "none of your groups" }).waitFor();
    await expectSound(stranger);
  });

  it("offers an answer only to those who may give it, lends them the thread, and shares it on request", async () => {
    const { team, provider } = world();
    const lost = { expectedErrors: /status of 404/ };
    const ana = await openUiAs(team, provider, { login: "ana", groups: ["engineers", "release"] });
    team.model.push(calls("Write", { file_path: "notes.txt", content: "New" }), "Written.");
    await send(ana, "Write the notes.");
    const card = ana.getByRole("article", { name: "Write needs approval" });
    await card.getByText("Only someone in release may answer, and not ana@example.org").waitFor();
    expect(await card.getByRole("button", { name: /Approve|Deny|Edit/ }).count()).toBe(0);
    await ana.getByRole("link", { name: /^Write the notes.*Waiting$/ }).waitFor();

    const rae = await openUiAs(
      team,
      provider,
      { login: "rae", groups: ["engineers", "release"] },
      { ...PHONE, ...lost, path: "/approvals" },
    );
    await rae.getByRole("link", { name: /Write the notes/ }).click();
    await rae.getByText("Private to ana@example.org").waitFor();
    await button(rae, "Approve").waitFor();
    expect(await rae.getByRole("button", { name: /^(Edit|Send|Stop|Delete thread)$/ }).count()).toBe(0);
    await expectSound(rae);
    await button(rae, "Approve").click();
    await rae.getByRole("heading", { name: "This thread is no longer open to you" }).waitFor();

    await ana.getByText("Written.").waitFor();
    await button(ana, "Private").click();
    await button(ana, "Share").click();
    await rae.getByText("Shared by ana@example.org").waitFor();
    await rae.locator(".prompt", { hasText: "ana@example.org" }).waitFor();
    await button(rae, "Send").waitFor();
  });

  it("lists sessions and tokens, ends them, and tells a browser that was signed out why", async () => {
    const { team } = world();
    const expiresAt = new Date(Date.now() + 3_600_000).toISOString();
    const ci = await team.member("ci", { scopes: ["run"], expiresAt });
    team.model.push({ hang: true });
    const { threadId } = await ci.client.threads.create({ workingDirectory: "." });
    const { runId } = await ci.client.runs.create({ threadId, prompt: "Go." });
    const holder = await openUi({ url: team.url, token: ci.token }, { expectedErrors: /status of 401/ });
    await holder.getByText("Your token expires soon").waitFor();

    const admin = await openUi(team);
    await admin.getByRole("link", { name: /Signed in as/ }).click();
    const row = (list: string, name: string) =>
      admin
        .getByRole("region", { name: list })
        .getByRole("listitem")
        .filter({ has: admin.getByText(name, { exact: true }) });
    await row("Tokens", "ci")
      .getByText(/^Expires/)
      .waitFor();
    await row("Sessions", "admin").getByText("This browser").waitFor();
    await expectSound(admin);
    await button(row("Sessions", "ci"), "End session").click();
    await holder.getByText("Your session has ended").waitFor();

    await admin.setViewportSize(PHONE.viewport);
    await expectSound(admin);
    await button(row("Tokens", "ci"), "Revoke").click();
    await admin.getByLabel(/Also stop its 1 unfinished run/).check();
    await button(admin.getByRole("dialog"), "Revoke").click();
    expect((await team.client.runs.wait(runId)).status).toBe("cancelled");
  });
});
