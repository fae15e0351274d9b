import { cpSync } from "node:fs";
import { codeOf } from "../../protocol/errors.js";
import { git } from "../../workspaces/git.js";
import { packageFile } from "../package.js";

const AUTHOR = ["-c", "user.name=Longrein", "-c", "user.email=demo@example.org"];
const NOTHING_TO_COMMIT = 1;

/** Makes `cwd` a repository that holds the sample with its bug, whatever an earlier demo did to those files. */
export async function layOutSample(cwd: string): Promise<void> {
  cpSync(packageFile("demo/sample"), cwd, { recursive: true });
  try {
    await git(["init", "--quiet", "--initial-branch=main"], { cwd });
    await git(["add", "--all"], { cwd });
    await git([...AUTHOR, "commit", "--quiet", "--message=Open the shop"], { cwd, alsoSuccess: NOTHING_TO_COMMIT });
  } catch (error) {
    // A run in the folder itself needs no git, and one on a branch says that it is missing.
    if (codeOf(error) !== "git_missing") throw error;
  }
}
