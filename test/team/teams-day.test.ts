import { describe, expect, it, onTestFinished } from "vitest";
import { createAccounts, createProject } from "../automations/gitea.js";
import { SOON } from "../automations/support.js";
import { button, chromiumPath, PHONE, visit } from "../support/browser.js";
import { cliSetup, serveCli } from "../support/cli.js";
import { hasGitea, startGitea } from "../support/gitea.js";
import { startServices } from "../support/notifications.js";
import { startProvider } from "../support/people.js";
import { openUiAs } from "../support/people-in-browser.js";
import { calls } from "../support/runtime.js";
import { writeFiles } from "../support/scratch.js";

const POLICY = `extends: standard
rules:
  - { pattern: Write, path: "prices/**", tier: confirm, approvers: { groups: [release], excludeStarter: true } }
`;
/** What a page logs while its server is dead, and when an answer is refused. */
const OUTAGE = /ERR_CONNECTION|ERR_INCOMPLETE_CHUNKED_ENCODING|ERR_EMPTY_RESPONSE|status of 403/;

describe.skipIf(!hasGitea || !chromiumPath)("a team's day", { timeout: 300_000 }, () => {
  it("goes from a label to a reviewed pull request, by way of a second person's phone and a kill", async () => {
    const [gitea, provider, services] = await Promise.all([startGitea(), startProvider(), startServices()]);
    onTestFinished(() => gitea.close());
    const { model, cwd, home, options } = await cliSetup(
      ({ prompt, turn }) => {
        const file_path = /^Address/.test(prompt) ? "NOTES.md" : "prices/basket.txt";
        return turn === 0 ? calls("Write", { file_path, content: "Free above 50.\n" }) : "Written.";
      },
      { files: { "README.md": "A shop.\n" } },
    );
    const project = await createProject(gitea, await createAccounts(gitea), cwd);
    const { oidc, env } = provider.settings({ engineers: ["run", "approve"] });
    const agents = { default: { policy: "policy.yaml" } };
    const config = { engines: { spare: 0 }, agents, oidc, ...project.config, ...services.settings };
    writeFiles(home, { "longrein.yaml": JSON.stringify(config), "policy.yaml": POLICY });
    Object.assign(options.env, project.env, env);
    let server = await serveCli(options);
    await project.connect(server.url);

    // Both could approve it, were it the other's work. Each turns notifications on.
    const { publicKey } = await server.client.notifications.pushKey();
    async function arrive(login: string, device = {}) {
      const who = { login, groups: ["engineers", "release"] };
      const browser = { ...device, permissions: ["notifications"], expectedErrors: OUTAGE, path: "/notifications" };
      const page = await openUiAs(server, provider, who, browser);
      const endpoint = services.browser(publicKey);
      // The browser's own push service is hosted, so ours stands in for it.
      await page.evaluate(({ url, keys }) => {
        PushManager.prototype.getSubscription = async () => null;
        PushManager.prototype.subscribe = async () => ({ endpoint: url, toJSON: () => ({ keys }) });
      }, endpoint.channel);
      await button(page, "Notify this browser").click();
      await page.getByRole("checkbox", { name: "Failed" }).waitFor();
      return { page, pushes: endpoint.messages };
    }
    const [ann, ben] = [await arrive("ann"), await arrive("ben", PHONE)];
    const phone = ben.page.context();
    await ben.page.close();

    const issue = await project.openIssue("visitor", "Shipping should be free above 50");
    await project.label("ann", issue);
    await expect.poll(() => ben.pushes, SOON).toMatchObject([{ title: expect.stringMatching(/^Needs you/) }]);
    const [{ link }] = ben.pushes;
    expect(JSON.stringify(ben.pushes)).not.toMatch(/above 50|basket/);
    const [thread] = (await server.client.threads.list()).items;
    expect(thread).toMatchObject({ isolation: "branch", status: "waiting", shared: true });

    await visit(ann.page, link.slice(1));
    await ann.page.getByText(/Only someone in release may answer, and not .*ann/).waitFor();
    expect(await button(ann.page, "Approve").count()).toBe(0);
    const answer = await ann.page.evaluate(
      async (path) => (await fetch(path, { method: "POST", body: '{"decision": "approve"}' })).json(),
      link.slice(1),
    );
    expect(answer.code).toBe("not_an_approver");

    const tapped = await phone.newPage();
    await tapped.goto(`${server.url}/ui/${link}`);
    await tapped.getByText("Free above 50.").waitFor();
    server.child.kill("SIGKILL");
    await server.done;
    // Nor does anything need the provider from here on.
    await provider.stop();
    server = await serveCli(options, ["--port", new URL(server.url).port]);
    await button(tapped, "Approve").click();
    await ann.page.getByText("It was approved by ben@example.org.").waitFor();

    await expect.poll(() => project.reports(issue), SOON).toEqual([`Opened ${project.url}/pulls/2`]);
    expect(await project.pulls()).toMatchObject([
      { head: { ref: thread.branch }, body: expect.stringContaining("#1") },
    ]);
    expect(await project.commits(2)).toHaveLength(1);

    await project.review("ben", 2, "prices/basket.txt", "Say this in the notes too.");
    await expect.poll(() => project.commits(2), SOON).toHaveLength(2);
    expect(model.requests.at(-1).prompt).toContain("Say this in the notes too.");
    const files = (await project.api("GET", "pulls/2/files")).map(({ filename }) => filename);
    expect(files.toSorted()).toEqual(["NOTES.md", "prices/basket.txt"]);

    expect((await server.client.threads.list()).items).toHaveLength(1);
    expect([(await project.pulls()).length, (await project.reports(issue)).length]).toEqual([1, 1]);
    const { items: written } = await server.client.audit.list({
      toolName: "Write",
      outcome: "succeeded",
      order: "oldest",
    });
    expect(written.map(({ approver }) => approver)).toEqual(["ben@example.org", undefined]);
    expect(ann.pushes).toEqual([]);
    expect(new Set(ben.pushes.map(({ tag }) => tag)).size).toBe(1);
  });
});
