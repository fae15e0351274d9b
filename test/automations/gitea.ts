import { expect } from "vitest";
import { INIT, shell } from "../support/git.js";
import type { TestGitea } from "../support/gitea.js";
import { scratchFolder } from "../support/scratch.js";
import { SOON } from "./support.js";

const HOOK_SECRET = "hook-secret-0123456789";

/** Once for each Gitea. `bot` is Longrein's account, `ann` and `ben` may write, and `visitor` may only read. */
export async function createAccounts(gitea: TestGitea) {
  for (const name of ["bot", "ann", "ben", "visitor"]) await gitea.createUser(name);
  return gitea.createToken("write:repository,write:issue,read:user", "bot");
}

/**
 * Makes `workspace`, which must hold a file, the checkout of a new repository with a label `longrein`. Give a server
 * `config` and `env`, which have the automation `issues`, and then call `connect` with its address.
 */
export async function createProject(gitea: TestGitea, botToken: string, workspace: string, fields = {}) {
  const name = `shop-${Math.random().toString(36).slice(2, 8)}`;
  const url = `${gitea.url}/team/${name}`;
  const api = (method: string, path: string, body?: unknown) => gitea.api(method, `repos/team/${name}/${path}`, body);
  await gitea.api("POST", "user/repos", { name, private: true, default_branch: "main" });
  const own = `https://team:${gitea.token}@localhost:${gitea.port}/team/${name}.git`;
  const trust = { HOME: scratchFolder(), GIT_SSL_CAINFO: gitea.authorityFile };
  shell(workspace, `${INIT}; git push -q ${own} main; git remote add origin ${url}.git`, trust);
  for (const account of ["bot", "ann", "ben", "visitor"])
    await api("PUT", `collaborators/${account}`, { permission: account === "visitor" ? "read" : "write" });
  for (const label of ["longrein", "bug"]) await api("POST", "labels", { name: label, color: "#00aabb" });
  await expect.poll(async () => (await api("GET", "branches"))?.length, SOON).toBe(1);

  const on = { forge: url, label: "longrein", secretEnv: "FORGE_HOOK" };
  return {
    url,
    api,
    env: { FORGE_TOKEN: botToken, FORGE_HOOK: HOOK_SECRET, NODE_EXTRA_CA_CERTS: gitea.authorityFile },
    config: {
      forges: [{ kind: "gitea", url: gitea.url, tokenEnv: "FORGE_TOKEN" }],
      automations: { issues: { on, workingDirectory: workspace, prompt: "Fix it.", pullRequest: true, ...fields } },
    },
    /** A server that comes back on another port needs this again. */
    connect: (serverUrl: string) =>
      api("POST", "hooks", {
        type: "gitea",
        active: true,
        events: ["issues", "issue_label", "issue_comment", "pull_request_comment", "pull_request_review", "status"],
        config: { url: `${serverUrl}/automations/issues/trigger`, content_type: "json", secret: HOOK_SECRET },
      }),
    /** Gives its number. */
    openIssue: async (by: string, title: string, body = "") =>
      (await api("POST", `issues?sudo=${by}`, { title, body })).number,
    label: (by: string, issue: number, label = "longrein") =>
      api("POST", `issues/${issue}/labels?sudo=${by}`, { labels: [label] }),
    /** On an issue or a pull request. */
    comment: (by: string, number: number, body: string) =>
      api("POST", `issues/${number}/comments?sudo=${by}`, { body }),
    /** One comment on the first line of a file. */
    review: (by: string, pull: number, path: string, body: string) =>
      api("POST", `pulls/${pull}/reviews?sudo=${by}`, {
        event: "COMMENT",
        comments: [{ path, body, new_position: 1 }],
      }),
    pulls: () => api("GET", "pulls?state=all"),
    /** Their messages, the newest first. */
    commits: async (pull: number) =>
      (await api("GET", `pulls/${pull}/commits`)).map(({ commit }) => commit.message.trim()),
    /** What Longrein has said on an issue or a pull request, without its mark. */
    reports: async (number: number) =>
      (await api("GET", `issues/${number}/comments`))
        .filter(({ user }) => user.login === "bot")
        .map(({ body }) => body.replace(/^<!--.*?-->\s*/, "")),
  };
}
