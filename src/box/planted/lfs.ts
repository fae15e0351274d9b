// git-lfs installs its own hooks, and a push without them leaves the large files behind. Where a box has the hooks
// read-only, a wrapper asks the guard, which writes those stock hooks and nothing else.
import { chmodSync } from "node:fs";
import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import { hostPrograms, realPathIfExists } from "../../util/paths.js";
import { shellWord } from "../../util/text.js";
import { git } from "../../workspaces/git.js";
import { statsOf } from "../git-files.js";
import { readEntry, writeEntry } from "./entries.js";
import { LFS_HOOKS } from "./harmless.js";
import { writeWhole } from "./records.js";

/** An empty file in the git folder, which the guard removes when it is done. */
const REQUEST = "lfs-hooks-wanted";

export function findGitLfs(): string | undefined {
  return hostPrograms("git-lfs").map(realPathIfExists)[0];
}

/** Puts the wrapper in `folder`, which comes first on a box's PATH. Without git-lfs on the machine there is none. */
export function writeLfsWrapper(folder: string, shownAt: string): void {
  if (!findGitLfs()) return;
  const file = join(folder, "git-lfs");
  writeWhole(
    file,
    `#!/bin/sh
case "$1 $*" in
  *--skip-repo* | *--manual* | *--help*) ;;
  "install "* | "update "* | "track "* | "migrate "* | "clean "* | "smudge "* | "filter-process "*)
    hooks=$(git rev-parse --git-path hooks 2>/dev/null)
    if [ -d "$hooks" ] && [ ! -w "$hooks" ] && [ ! -e "$hooks/pre-push" ] && touch "$hooks/../${REQUEST}" 2>/dev/null; then
      tries=500
      while [ -e "$hooks/../${REQUEST}" ] && [ $((tries -= 1)) -gt 0 ]; do sleep 0.02; done
    fi ;;
esac
set -f
IFS=:
for folder in $PATH; do
  [ "$folder" != ${shellWord(shownAt)} ] && [ -x "$folder/git-lfs" ] && exec "$folder/git-lfs" "$@"
done
echo "git-lfs is not on this sandbox's PATH." >&2
exit 127
`,
  );
  chmodSync(file, 0o500);
}

/** If the wrapper has asked, adds the hooks that are missing. The machine's git-lfs writes them, in an empty repository. */
export async function installLfsHooks(gitFolder: string, recordsFolder: string): Promise<void> {
  const request = join(gitFolder, REQUEST);
  if (!statsOf(request)?.isFile()) return;
  await mkdir(recordsFolder, { recursive: true, mode: 0o700 });
  const cwd = await mkdtemp(join(recordsFolder, "lfs-"));
  try {
    if (!findGitLfs()) return;
    await git(["init", "--quiet", "--bare", "--template="], { cwd });
    await git(["lfs", "update"], { cwd, env: { GIT_DIR: cwd } });
    for (const name of LFS_HOOKS) {
      const [stock, hook] = [realPathIfExists(join(cwd, "hooks", name)), join(gitFolder, "hooks", name)];
      if (stock && !statsOf(hook)) writeEntry(hook, readEntry(stock));
    }
  } finally {
    writeEntry(request, undefined);
    await rm(cwd, { recursive: true, force: true });
  }
}
