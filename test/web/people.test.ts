import { describe, expect, it } from "vitest";
import { button, chromiumPath, expectSound, newPage } from "../support/browser.js";
import { shared } from "../support/lifetime.js";
import { startProvider } from "../support/people.js";
import { openUiAs } from "../support/people-in-browser.js";
import { startTeam } from "../team/team.js";

const ANA = { login: "ana", groups: ["engineers"] };

describe.skipIf(!chromiumPath)("people in the console", () => {
  const world = shared(async () => {
    const provider = await startProvider();
    const team = await startTeam(provider.settings({ engineers: ["run", "approve"] }));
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
});
