import type { Command } from "commander";
import { serverOption, type Whereabouts } from "../../cli/server-option.js";
import { print, printJson, warn } from "../../cli/terminal/output.js";
import { printable } from "../../cli/terminal/text.js";
import type { PullRequest, PullRequestRequest, PullRequestsApi } from "../../protocol/pull-requests.js";

interface Options extends Whereabouts {
  json?: boolean;
}

async function withPullRequests<T>(options: Options, use: (api: PullRequestsApi) => Promise<T>): Promise<T> {
  const [{ withRecordsAt }, { pullRequestsIn }] = await Promise.all([
    import("../../cli/connect.js"),
    import("../../util/pull-requests.js"),
  ]);
  return withRecordsAt(options, ({ api }) => use(pullRequestsIn(api)));
}

function show({ url, title, state, draft, mergeable, base, checks, problem }: PullRequest): void {
  const conflicts = state === "open" && mergeable === false ? `, in conflict with ${base}` : "";
  print(printable(`${title} (${draft && state === "open" ? "draft" : state}${conflicts})\n${url}`));
  for (const check of checks) print(printable(`  ${check.state.padEnd(8)} ${check.name}`));
  if (problem) warn(problem.message);
}

async function open(threadId: string, options: Options & PullRequestRequest & { ready?: boolean }): Promise<void> {
  const request = { title: options.title, body: options.body, draft: options.ready ? false : options.draft };
  const opened = await withPullRequests(options, (api) => api.open(threadId, request));
  if (options.json) printJson(opened);
  else print(printable(opened.url));
}

async function status(threadId: string, options: Options): Promise<void> {
  const found = await withPullRequests(options, (api) => api.status(threadId));
  if (options.json) printJson(found);
  else if (found.pullRequest) show(found.pullRequest);
  else print(printable(`This thread has no pull request. ${found.unavailable?.message ?? ""}`.trim()));
}

export function registerCommands(program: Command): void {
  const parent = program.command("pull-request").description("propose the work of a thread on its own branch");
  const command = (name: string, description: string): Command =>
    parent
      .command(name)
      .description(description)
      .argument("<thread>", "the thread's id")
      .option("--config <file>", "the settings file")
      .addOption(serverOption())
      .option("--json", "write one JSON object");
  command("open", "push its branch, and open or update its pull request")
    .option("--title <text>", "the title (default: the thread's)")
    .option("--body <text>", "the description (default: the agent's last answer)")
    .option("--draft", "make it a draft")
    .option("--ready", "make a draft ready for review")
    .action(open);
  command("status", "show its pull request's state and checks").action(status);
}
