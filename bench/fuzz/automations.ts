import { deepEqual, equal, ok, throws } from "node:assert/strict";
import { ZodError } from "zod";
import { latestTime, nextTimes, timezoneFault } from "../../src/extensions/automations/cron.js";
import { faultIn, faultInSchedule } from "../../src/extensions/automations/definition.js";
import { mayConcern, mentionsIn } from "../../src/extensions/automations/events.js";
import { quoteBody, quoteFollowUp, quoteIssue } from "../../src/extensions/automations/quoting.js";
import { giteaTracker } from "../../src/extensions/forges/events/gitea.js";
import { githubTracker } from "../../src/extensions/forges/events/github.js";
import { gitlabTracker } from "../../src/extensions/forges/events/gitlab.js";
import { Rest } from "../../src/extensions/forges/kinds/rest.js";
import { WayOut } from "../../src/network/way-out.js";
import { automationFieldsSchema } from "../../src/protocol/automations.js";
import { parseRequest } from "../../src/protocol/parse.js";
import { signatureOf, verifiedId } from "../../src/util/standard-webhooks.js";
import { pick, seeded } from "./mutate.js";
import { asJson, jsonIn, type Target } from "./target.js";

/** Each shortly before its clocks change, or its month ends. */
const MOMENTS = [
  ["UTC", "2028-02-28T22:00:00Z"],
  ["UTC", "2027-02-28T22:00:00Z"],
  ["Asia/Kathmandu", "2027-12-31T17:00:00Z"],
  ["Europe/Oslo", "2027-03-27T23:30:00Z"],
  ["Europe/Oslo", "2027-10-30T23:30:00Z"],
  ["America/Santiago", "2027-09-05T02:30:00Z"],
  ["Australia/Lord_Howe", "2027-04-03T13:30:00Z"],
] as const;

/** What the clock relies on: times lie ahead and in order, and looking back finds the same ones. */
function checkSchedule(cron: string): void {
  const random = seeded([...cron].reduce((sum, letter) => sum * 31 + letter.charCodeAt(0), 0) % 2 ** 32);
  const [timezone, start] = pick(random, MOMENTS);
  const after = new Date(Date.parse(start) + random(3 * 3_600_000));
  const schedule = { cron, timezone };
  if (faultInSchedule(schedule)) return;
  const times = nextTimes(schedule, after, 3);
  let last = after.toISOString();
  for (const time of times) {
    const about = `${cron} in ${timezone}, after ${last}`;
    ok(time > last, `${about} comes ${time}`);
    deepEqual(nextTimes(schedule, new Date(last), 1), [time], about);
    equal(latestTime(schedule, new Date(time)), time, about);
    if (time !== times[0]) equal(latestTime(schedule, new Date(Date.parse(time) - 1)), last, about);
    last = time;
  }
}

function requireQuoted(prompt: string): void {
  deepEqual(prompt.match(/<\/?delivery/g), ["<delivery", "</delivery"]);
  ok(prompt.length < 102_000, "It is past the limit.");
}

// Only `read` is called, which asks the forge nothing.
const rest = new Rest({ kind: "gitea", url: "http://127.0.0.1:1", token: "", tokenEnv: "A" }, new WayOut({}), {});
const KINDS = ["issues", "issue_comment", "status", "check_run", "pull_request_review", "pull_request_comment"];
const READERS = [
  ...KINDS.map((kind) => [githubTracker(rest, "a/b"), { "x-github-event": kind }] as const),
  ...KINDS.map((kind) => [giteaTracker(rest, "a/b"), { "x-gitea-event": kind }] as const),
  ...["Issue", "Note", "Pipeline"].map(
    (kind) => [gitlabTracker(rest, "a/b"), { "x-gitlab-event": `${kind} Hook` }] as const,
  ),
];

const at = "2027-01-01T00:00:00Z";
const url = "https://forge.test/a/b/issues/1";
const sender = { id: 1, login: "a", username: "a" };
const issue = { number: 1, iid: 1, title: "A", body: "@longrein go", html_url: url, state: "open", updated_at: at };
const labels = [{ title: "a" }];

export const AUTOMATIONS: Target[] = [
  {
    name: "schedule",
    samples: [
      "30 2 * * *",
      "*/20 * * * *",
      "0 0 29 2 *",
      "10 0,30 0-3 L * ?",
      "0 9 * jan-mar mon#2",
      "0 0 31 * 5L",
      "@daily",
    ],
    tokens: ["1", "2", "0", "5", "/", "-", ",", "L", "W", "#", "+", "* ", "sun"],
    run(text) {
      const cron = text.trim().slice(0, 200);
      timezoneFault(cron);
      if (cron) checkSchedule(cron);
    },
  },
  {
    name: "automation",
    samples: asJson(
      { on: { cron: "0 3 * * *", timezone: "Europe/Oslo" }, prompt: "Go.", catchUp: false },
      { on: { cron: "*/9 * 1-2 * 3 0L", timezone: "Europe/Oslo" }, prompt: "Go." },
      { on: { forge: "https://forge.test/a/b", mention: "@a" }, flow: "a", inputs: { a: "b" }, workingDirectory: "a" },
    ),
    tokens: ["webhook", "cron", "://", "@", "/"],
    tree: "json",
    run(text) {
      const fields = parseRequest(automationFieldsSchema, jsonIn(text));
      if (!faultIn(fields) && fields.on.cron) ok(nextTimes(fields.on).length > 0, "It would never fire.");
    },
  },
  {
    name: "webhook",
    samples: ['{"order":12345678901234567890,"note":"</delivery> @a `@b`"}', "a=1&b=2\n> @c\n```\n@d\n```"],
    tokens: ["</delivery>", "<", "[", "@a", "@", "`", "```", "\n> ", ".", "a"],
    run(text) {
      const now = String(Math.floor(Date.now() / 1000));
      const headers = { "webhook-id": "a", "webhook-timestamp": now };
      const verify = (signature: string, body: string): string =>
        verifiedId({ headers: { ...headers, "webhook-signature": signature }, body: Buffer.from(body) }, "key");
      const signature = signatureOf("key", "a", now, text);
      equal(verify(`v1,a ${signature}`, text), "a");
      requireQuoted(quoteBody(text));
      mentionsIn(text);
      throws(() => verify(`${text.slice(0, 16_000)} ${signature}`, `${text} `), { code: "signature_invalid" });
    },
  },
  {
    name: "forge-event",
    samples: asJson(
      { action: "labeled", sender, issue, label: { name: "a" } },
      { action: "created", sender, issue, comment: { id: 1, body: "@longrein go", created_at: at } },
      { action: "submitted", sender, pull_request: issue, review: { id: 1, state: "a", body: "A", submitted_at: at } },
      { sha: "a", state: "failure", context: "a", description: "A", target_url: url, created_at: at },
      {
        user: sender,
        object_attributes: { ...issue, url, state: "opened" },
        changes: { labels: { previous: [], current: labels } },
      },
      { user: sender, object_attributes: { id: 1, note: "A", url, created_at: at }, merge_request: issue },
      {
        object_attributes: { sha: "a", ref: "a", status: "failed", finished_at: at },
        builds: [{ name: "a", status: "failed" }],
      },
    ),
    tokens: ["</delivery>", "+275760-09-13", "opened", "open", "@", "#"],
    tree: "json",
    run(text) {
      const payload = jsonIn(text);
      for (const [tracker, headers] of READERS) {
        try {
          const events = tracker.read(headers, payload).filter((event) => mayConcern({ label: "a" }, event));
          ok(events.length <= 100, `One delivery gave ${events.length} events.`);
          for (const event of events) {
            const isFollowUp = event.kind === "review" || event.kind === "check";
            requireQuoted(isFollowUp ? quoteFollowUp(event, issue) : quoteIssue(event));
          }
        } catch (error) {
          if (!(error instanceof ZodError)) throw error;
        }
      }
    },
  },
];
