import { tmpdir } from "node:os";
import { expect, it } from "vitest";
import { onlyLooks } from "./only-looks.js";

const place = { workspace: `${tmpdir()}/no-such-workspace`, sandbox: true };
const looks = (tool, input = {}) => onlyLooks({ tool, input }, place);
const commands = (...lines) => lines.filter((command) => looks("Bash", { command }));

it("knows the commands that only read", () => {
  const lines = [
    "ls -la",
    "git log --oneline | head -5",
    "cd src && grep -rn x . 2>/dev/null",
    "sed -n 1,9p a",
    "git diff",
  ];
  expect(commands(...lines)).toEqual(lines);
});

it("takes any other command for a change, in a sandbox too", () => {
  expect(
    commands(
      ...["touch a", "echo x > a", "> a", "ls; mkdir a", "echo $(touch a)", "cat a | tee b", "sed -i s/a/b/ a"],
      ...["sort -o a b", "find . -delete", "find . -exec touch {} +", "ls | xargs touch", "awk '{print > \"a\"}' b"],
      ...[
        "git commit -m x",
        "git branch new",
        "git stash",
        "git diff --output=a",
        "git -c core.pager=x log",
        "git fetch",
      ],
      ...["npm test", "npx vitest", "node -e 1", "./ls", "$CMD", "PATH=. ls", "bash a.sh", "curl https://example.org"],
      ...["timeout 5 touch a", "uniq a b", "ls() { touch a; }; ls", "GIT_EXTERNAL_DIFF=./x git diff", "exec 3> a"],
    ),
  ).toEqual([]);
});

it("takes a tool for a change unless it is known to only look", () => {
  const input = { file_path: "a", url: "https://example.org", host: "example.org", method: "POST" };
  const tools = "Read Grep WebFetch WebSearch Agent TodoWrite AskUserQuestion SandboxNetworkAccess".split(" ");
  const others = "Write Edit NotebookEdit CredentialedWrite Monitor Unheard mcp__files__Read".split(" ");
  expect([...tools, ...others].filter((tool) => looks(tool, input))).toEqual(tools);
  expect(onlyLooks({ tool: "lookUp", input }, { ...place, clientTools: ["lookUp"] })).toBe(false);
  expect(looks("Bash", { command: 5 })).toBe(false);
});
