import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** Of each sort: changed, deleted and added. Enough for a kill to land between the first and the last. */
const EDITED_FILES = 25;

const MARKER_FILE = "ran.log";

/** Every command leaves its marker first. A working one then runs until it is let go: left alone, it shows as an orphan. */
const ACT_SCRIPT = `echo "$2" >> "$MARKS/${MARKER_FILE}"
case $1 in
  ask | free)
    echo "$2" > last.txt
    exec 3<> <(:)
    until [ -e "$MARKS/$2.go" ]; do read -t 0.02 -u 3; [ $SECONDS -lt 590 ] || exit 1; done ;;
  serve)
    read < <(exec "$NODE" serve.mjs "$2" 2> /dev/null < /dev/null) ;;
  ship)
    git push -q origin "HEAD:refs/heads/$2" ;;
  edit)
    rm -f files/deleted-*
    mkdir -p files/new
    for n in {1..${EDITED_FILES}}; do echo "$2" > files/changed-$n; echo "$2" > files/new/$n; done ;;
esac
`;

/** It answers every request with the id of the call that started it. */
const SERVER_SCRIPT = `import { createServer } from "node:http";
createServer((_, response) => response.end(process.argv[2])).listen(0, "127.0.0.1", () => console.log("up"));
`;

/** The id of each call whose command has begun, once for each time. */
export function markersIn({ marks }: { marks: string }): string[] {
  return readFileSync(join(marks, MARKER_FILE), { encoding: "utf8", flag: "a+" }).split("\n").filter(Boolean);
}

/** The text of each file, by its path. */
export type Files = Record<string, string>;

export const COMMITTED: Files = Object.fromEntries([
  ["mine.txt", "The person's.\n"],
  ...Array.from({ length: EDITED_FILES }, (_, index) =>
    ["changed", "deleted"].map((sort) => [`${sort}-${index + 1}`, `${sort} ${index}\n`]),
  ).flat(),
]);

/** The part of a workspace, or of a copy of one, that rewinds and applies change. */
export class FileSet {
  readonly folder: string;

  constructor(workspace: string) {
    this.folder = join(workspace, "files");
  }

  /** A file may go while it is being read, if a change is under way. */
  read(): Files {
    try {
      const entries = readdirSync(this.folder, { recursive: true, withFileTypes: true });
      const paths = entries.filter((entry) => entry.isFile()).map(({ parentPath, name }) => join(parentPath, name));
      return Object.fromEntries(paths.map((path) => [path.slice(this.folder.length + 1), readFileSync(path, "utf8")]));
    } catch {
      return {};
    }
  }

  /** Undefined deletes it. */
  put(path: string, text: string | undefined): void {
    const file = join(this.folder, path);
    if (text === undefined) return rmSync(file, { force: true });
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  }

  become(files: Files): void {
    const present = this.read();
    for (const path of differences(present, files)) this.put(path, files[path]);
  }
}

export function differences(one: Files, other: Files): string[] {
  return Object.keys({ ...one, ...other }).filter((path) => one[path] !== other[path]);
}

/** A repository with one commit. */
export function makeWorkspace(folder: string, remoteUrl: string): void {
  new FileSet(folder).become(COMMITTED);
  writeFileSync(join(folder, "act.sh"), ACT_SCRIPT);
  writeFileSync(join(folder, "serve.mjs"), SERVER_SCRIPT);
  const script = `git init -q -b main; git add -A; git remote add origin "$0"
git -c user.name=Chaos -c user.email=chaos@example.org commit -qm First`;
  execFileSync("sh", ["-ec", script, remoteUrl], {
    cwd: folder,
    env: { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" },
  });
}
