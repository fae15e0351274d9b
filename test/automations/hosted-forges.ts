// GitHub's and GitLab's deliveries, and the parts of their APIs that only automations use, from their documentation.
import { createHmac, randomUUID } from "node:crypto";
import { startForgeMock } from "../forges/mocks.js";

export const HOOK_SECRET = "hook-secret-0123456789";
const IDS = { "shop-bot": 1, ann: 2, visitor: 3 };
let lastId = 100;

function github(forge) {
  const user = (login: string) => ({ id: IDS[login], login, type: "User" });
  const time = (at: Date) => at.toISOString().replace(/\.\d+/, "");
  const issue = (number: number, at: Date) => ({
    number,
    title: `Issue ${number}`,
    body: null,
    state: "open",
    html_url: `${forge.url}/team/shop/issues/${number}`,
    updated_at: time(at),
  });
  const onLines = new Map();
  function delivery(event: string, by: string, fields, secret = HOOK_SECRET) {
    const json = JSON.stringify({ repository: { full_name: "Team/Shop" }, sender: user(by), ...fields });
    // The content type that its form begins with.
    const body = new URLSearchParams({ payload: json }).toString();
    const signature = `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`;
    return {
      method: "POST",
      body,
      headers: { "x-github-event": event, "x-github-delivery": randomUUID(), "x-hub-signature-256": signature },
    };
  }
  const comment = (by: string, place, body: string) =>
    delivery("issue_comment", by, {
      action: "created",
      issue: place,
      comment: { id: ++lastId, body, created_at: time(new Date()) },
    });
  return {
    label: (by: string, number: number, { name = "Longrein", at = new Date(), secret = HOOK_SECRET } = {}) =>
      delivery("issues", by, { action: "labeled", issue: issue(number, at), label: { name } }, secret),
    comment: (by: string, number: number, body: string) => comment(by, issue(number, new Date()), body),
    reply: (by: string, number: number, body: string) =>
      comment(by, { ...issue(number, new Date()), pull_request: { url: "" } }, body),
    review(by: string, number: number, path: string, body: string) {
      const review = { id: ++lastId, state: "commented", body: null, submitted_at: time(new Date()) };
      onLines.set(`GET pulls/${number}/reviews/${review.id}/comments`, [
        { body, path, line: 1, diff_hunk: "@@ -0,0 +1 @@" },
      ]);
      return delivery("pull_request_review", by, { action: "submitted", review, pull_request: { number } });
    },
    failure(head_sha: string) {
      const output = { title: "2 failed", summary: null, text: null };
      const check_run = {
        name: "unit",
        head_sha,
        conclusion: "failure",
        completed_at: time(new Date()),
        html_url: null,
        output,
      };
      return delivery("check_run", "ann", { action: "completed", check_run });
    },
    answer(method: string, path: string) {
      const route = `${method} ${path.replace(/^\/api\/v3\/(repos\/team\/shop\/)?/, "")}`;
      if (route === "GET user") return [200, user("shop-bot")];
      if (onLines.has(route)) return [200, onLines.get(route)];
      const [, login] = /^GET collaborators\/(.+)\/permission$/.exec(route) ?? [];
      return login && [200, { permission: login === "visitor" ? "read" : "write" }];
    },
    commentsAt: /\/issues\/(\d+)\/comments$/,
  };
}

function gitlab(forge) {
  const user = (username: string) => ({ id: IDS[username], username });
  const time = (at: Date) => at.toISOString().replace("T", " ").replace(/\..*/, " UTC");
  const issue = (iid: number) => ({ iid, title: `Issue ${iid}`, description: null, state: "opened" });
  const urlOf = (iid: number) => `${forge.url}/${forge.path}/-/issues/${iid}`;
  const delivery = (event: string, by: string, fields, secret = HOOK_SECRET) => ({
    method: "POST",
    body: JSON.stringify({ user: user(by), project: { path_with_namespace: forge.path }, ...fields }),
    headers: { "x-gitlab-event": event, "x-gitlab-token": secret },
  });
  function note(by: string, note: string, target, position = null) {
    const [id, { iid }] = [++lastId, target.issue ?? target.merge_request];
    const object_attributes = {
      id,
      note,
      position,
      system: false,
      action: "create",
      created_at: time(new Date()),
      url: `${urlOf(iid)}#note_${id}`,
    };
    return delivery("Note Hook", by, { object_attributes, ...target });
  }
  return {
    label(by: string, iid: number, { name = "Longrein", at = new Date(), secret = HOOK_SECRET } = {}) {
      const object_attributes = { ...issue(iid), url: urlOf(iid), action: "update", updated_at: time(at) };
      const [previous, current] = [[{ title: "API" }], [{ title: "API" }, { title: name }]];
      return delivery(
        "Issue Hook",
        by,
        { object_attributes, labels: current, changes: { labels: { previous, current } } },
        secret,
      );
    },
    comment: (by: string, iid: number, text: string) => note(by, text, { issue: issue(iid) }),
    reply: (by: string, iid: number, text: string) => note(by, text, { merge_request: { iid } }),
    review: (by: string, iid: number, new_path: string, text: string) =>
      note(by, text, { merge_request: { iid } }, { new_path, new_line: 1 }),
    failure: (sha: string) =>
      delivery("Pipeline Hook", "ann", {
        object_attributes: { id: ++lastId, sha, ref: "branch", status: "failed", finished_at: time(new Date()) },
        builds: [{ name: "unit", status: "failed", failure_reason: "script_failure" }],
      }),
    answer(_method: string, path: string) {
      if (path === "/api/v4/user") return [200, user("shop-bot")];
      const [, id] = /shop\/members\/all\/(\d+)$/.exec(path) ?? [];
      return id && [200, { access_level: Number(id) === IDS.visitor ? 20 : 30 }];
    },
    commentsAt: /\/(?:issues|merge_requests)\/(\d+)\/notes$/,
  };
}

/** Issues and pull requests share their numbers here, so a test numbers its issues from 10. */
export async function startHostedForge(kind: "github" | "gitlab") {
  const forge = await startForgeMock(kind);
  const dialect = { github, gitlab }[kind](forge);
  const comments: { number: number; body: string }[] = [];
  const faults = { isDown: false, losesAnswers: 0 };
  forge.intercept = ({ method, url, body }) => {
    if (faults.isDown) return [503, { message: "Service Unavailable" }];
    const [path] = url.split("?");
    const number = Number(dialect.commentsAt.exec(path)?.[1]);
    if (!number) return dialect.answer(method, path);
    if (method === "GET") return [200, comments.filter((comment) => comment.number === number)];
    comments.push({ number, body: JSON.parse(body).body });
    return faults.losesAnswers-- > 0 ? [502, "Bad Gateway"] : [201, { id: ++lastId }];
  };
  const said = (number: number) =>
    comments.filter((each) => each.number === number).map(({ body }) => body.replace(/^<!--.*?-->\s*/, ""));
  return Object.assign(forge, { events: dialect, comments, faults, said });
}
