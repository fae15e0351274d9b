import type { Invocation } from "../invocation.js";

/** Packages and modules whose program has another name. */
const PACKAGE_PROGRAMS = new Map([
  ["netlify-cli", "netlify"],
  ["firebase-tools", "firebase"],
  ["aws-cdk", "cdk"],
  ["eas-cli", "eas"],
  ["@railway/cli", "railway"],
  ["@changesets/cli", "changeset"],
  ["awscli", "aws"],
  ["azure-cli", "az"],
  ["azure.cli", "az"],
  ["git_filter_repo", "git-filter-repo"],
  ["helm3", "helm"],
]);

/** Judges what a runner is asked to start: `vercel@latest` is `vercel`, `awscli` is `aws`, and `a.py` is Python's. */
export function launch(call: Invocation, [given = "", ...args]: readonly string[]): void {
  checkRemoteScript(call, given);
  const name = given.replace(/^((?:@[\w-]+\/)?[\w.-]+)(?:@|[=~>]=)[\w.^~*-]+$/, "$1");
  const isPython = name.endsWith(".py") || name === "-";
  call.launches(isPython ? ["python", name, ...args] : [PACKAGE_PROGRAMS.get(name) ?? name, ...args]);
}

/** A script that is named by its address is fetched and run in one step, as by `curl | sh`. */
export function checkRemoteScript(call: Invocation, script: string): void {
  if (/^https?:\/\//i.test(script)) call.report("download-and-run", "runs a script straight from the network");
}
