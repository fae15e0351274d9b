import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { gitNetworkAdvice, withGitNetwork } from "../../network/git.js";
import type { OperatorEnv } from "../../network/operator-proxy.js";
import { codeOf, LongreinError, messageOf } from "../../protocol/errors.js";
import { git } from "../git.js";
import type { Remote } from "./remote.js";
import type { ImportOptions } from "./zip.js";

const MAX_CLONE_GIB = 4;

const PROGRESS = /([A-Z][a-z]+ [a-z]+): +\d+% \((\d+)\/(\d+)\)(?:, ([\d.]+) GiB)?/g;

/** Clones into the empty `folder`, without submodules, hooks or filters. After a failure the caller removes it. */
export async function cloneInto(
  folder: string,
  remote: Remote,
  branch: string | undefined,
  options: ImportOptions,
  operatorEnv: OperatorEnv,
): Promise<void> {
  const branchOption = branch === undefined ? [] : [`--branch=${branch}`];
  const args = ["clone", "--progress", "--template=", ...branchOption, "--", remote.fetchUrl, "."];
  await receive(args, folder, remote, options, operatorEnv);
  if (remote.url !== remote.fetchUrl) {
    await git(["config", "--file", join(folder, ".git", "config"), "remote.origin.url", remote.url], { cwd: folder });
  }
}

/** Fetches one commit into the empty `folder`, which the caller removes. Gives the folder in it that has only its files. */
export async function checkOutCommit(
  folder: string,
  remote: Remote,
  commit: string,
  signal: AbortSignal,
  operatorEnv: OperatorEnv,
): Promise<string> {
  const files = join(folder, "files");
  await mkdir(files);
  await git(["init", "--quiet", "--template="], { cwd: folder });
  await receive(
    ["fetch", "--progress", "--depth=1", "--", remote.fetchUrl, commit],
    folder,
    remote,
    { signal },
    operatorEnv,
  );
  await git([`--work-tree=${files}`, "read-tree", "-u", "--reset", `${commit}^{commit}`], { cwd: folder, signal });
  return files;
}

async function receive(
  args: readonly string[],
  folder: string,
  remote: Remote,
  { onProgress, signal }: ImportOptions,
  operatorEnv: OperatorEnv,
): Promise<void> {
  const stopper = new AbortController();
  const onStderr = (text: string): void => {
    for (const [, phase = "", done, total, gibibytes] of text.matchAll(PROGRESS)) {
      if (Number(gibibytes) > MAX_CLONE_GIB) {
        stopper.abort(
          new LongreinError("too_large", "clone_too_large", `The repository is over ${MAX_CLONE_GIB} GiB.`),
        );
      }
      onProgress?.({ phase, done: Number(done), total: Number(total) });
    }
  };
  try {
    await withGitNetwork(remote.fetchUrl, operatorEnv, (network) =>
      git(args, {
        cwd: folder,
        env: { ...network, ...environmentFor(remote) },
        signal: signal ? AbortSignal.any([signal, stopper.signal]) : stopper.signal,
        onStderr,
      }),
    );
  } catch (error) {
    if (codeOf(error) !== "git_failed") throw error;
    const reason = messageOf(error).replace(/^git failed: (?:fatal: )?/, "");
    const needsLogin = /could not read Username|Authentication failed/.test(reason);
    const advice = needsLogin
      ? "it is private or does not exist. Put a valid token in the URL: https://USER:TOKEN@HOST/PATH"
      : `${reason} ${gitNetworkAdvice(reason) ?? ""}`.trim();
    throw new LongreinError("invalid", "clone_failed", `Could not ${args[0]} ${remote.url}: ${advice}`);
  }
}

function environmentFor({ protocol, url, authorization, pinned }: Remote): Record<string, string> {
  // Passed this way, the secret is in no command line, no error and no file.
  const settings = [
    ...(authorization ? [[`http.${new URL(url).origin}/.extraHeader`, `Authorization: ${authorization}`]] : []),
    ...(pinned ? [["http.curloptResolve", pinned]] : []),
    // A redirect could carry the secret to another host, or lead to an address that was not checked.
    ...((authorization ?? pinned) === undefined ? [] : [["http.followRedirects", "false"]]),
  ];
  const variables = settings.flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${index}`, key],
    [`GIT_CONFIG_VALUE_${index}`, value],
  ]);
  return {
    GIT_ALLOW_PROTOCOL: protocol === "http" ? "http:https" : protocol,
    GIT_NO_LAZY_FETCH: "1",
    GIT_CONFIG_COUNT: String(settings.length),
    ...Object.fromEntries(variables),
  };
}
