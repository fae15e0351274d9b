import { chmodSync, existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { CLI, cliSetup, runCli, serveCli, startCli, startProcess } from "../support/cli.js";
import { cleanEnv } from "../support/engine.js";
import { INIT, shell } from "../support/git.js";
import { bash, calls } from "../support/runtime.js";
import { scratchFolder } from "../support/scratch.js";

const example = (name) => readFileSync(join("examples/ci", name), "utf8");
const write = (file_path) => calls("Write", { file_path, content: "x" });
const lastLine = ({ stderr }) => stderr.trimEnd().split("\n").at(-1);

describe.skipIf(process.platform === "win32")("the CI examples", () => {
  const afterInstalling = parse(example("github-review.yml")).jobs.review.steps.slice(3);
  const jobs = {
    GitHub: { lines: afterInstalling.map(({ run }) => run), baseVariable: "BASE" },
    GitLab: {
      lines: parse(example("gitlab-review.yml")).review.script,
      baseVariable: "CI_MERGE_REQUEST_DIFF_BASE_SHA",
    },
  };

  it.each(Object.keys(jobs))("fail %s's job by the verdict, and change nothing", async (name) => {
    // It fails a change whose diff has the bug.
    const reviewer = ({ turn, prompt, text }) => {
      if (turn === 0)
        return { toolCalls: [...bash(/git diff \S+/.exec(prompt)[0]).toolCalls, ...write("fix").toolCalls] };
      const findings = text.includes("+a - b") ? [{ file: "sum.js", problem: "It subtracts." }] : [];
      return calls("StructuredOutput", { verdict: findings.length ? "fail" : "pass", summary: "Read.", findings });
    };
    const { cwd, options } = await cliSetup(reviewer, {
      files: { "sum.js": "a + b\n", ".ci/review.schema.json": example("review.schema.json") },
      config: { sandbox: { mode: "off" } },
    });
    const bin = scratchFolder({ longrein: `#!/bin/sh\nexec "${process.execPath}" "${CLI}" "$@"\n` });
    chmodSync(join(bin, "longrein"), 0o755);
    const { lines, baseVariable } = jobs[name];
    const base = shell(cwd, `${INIT}; git rev-parse HEAD`);
    const env = { ...options.env, PATH: `${bin}${delimiter}${options.env.PATH}`, [baseVariable]: base };
    const jobAfter = (code) => {
      shell(cwd, `echo '${code}' > sum.js; git commit -qm change sum.js`);
      return startProcess("bash", ["-ec", lines.join("\n")], { cwd, env }).done;
    };

    expect(await jobAfter("a - b")).toMatchObject({ code: 1, stdout: expect.stringContaining("It subtracts.") });
    expect(await jobAfter("b + a")).toMatchObject({ code: 0, stdout: expect.stringContaining("pass") });
    expect(shell(cwd, "git status --short")).toBe("?? review.json");
  });
});

it("keeps stdout for the JSON, ends background work aloud, and says last that a call lacked a person", async () => {
  const script = [
    calls("Bash", { command: "sleep 600", run_in_background: true }),
    { text: "Trying.", ...write("a") },
    calls("StructuredOutput", { n: 1 }),
  ];
  const policy = scratchFolder({ "p.yaml": "extends: trusting\nrules: [{ pattern: Write, tier: confirm }]" });
  const { model, options } = await cliSetup(script, {
    files: { "n.json": '\ufeff{"type": "object",\r\n"required": ["n"]}\r\n' },
    config: { agents: { default: { policy: join(policy, "p.yaml") } } },
  });
  const flags = "--output-schema n.json --fail-on-refusal --model opus --effort HIGH --timeout 10m".split(" ");
  const run = await runCli(["run", "Go", ...flags], options);
  expect(run).toMatchObject({ code: 3, stdout: '{"n":1}\n', stderr: expect.stringContaining("Trying.\n") });
  expect(run.stderr).toMatch(/Ended what was still running in the background: .*sleep 600/);
  expect(lastLine(run)).toBe("1 call was refused for want of a person to approve (Write).");
  expect(model.requests[0]).toMatchObject({
    model: expect.stringContaining("opus"),
    body: { output_config: { effort: "high" } },
  });
});

it("has a server that it is given do the work, within its limits, and waits there for an approval", async () => {
  const plays = {
    Write: [write("a"), "Written."],
    Plan: [{ text: "Looked.", ...calls("ProposePlan", { plan: "# Steps" }) }],
    Hang: [{ hang: true }],
    Loop: Array(5).fill(calls("ListDir", {})),
  };
  const { cwd, options } = await cliSetup(({ prompt, turn }) => plays[prompt][turn]);
  const { url, token, client } = await serveCli(options);
  const elsewhere = { cwd: scratchFolder(), env: cleanEnv({ LONGREIN_TOKEN: token }) };
  const args = (line) => ["run", "--server", url, ...line.split(" ")];
  const waiting = startCli(args("Write --cwd . --agent careful --wait --fail-on-refusal -q"), elsewhere);
  const [planned, late, looped, spent, keyless, lost] = await Promise.all([
    ...["Plan --plan --fail-on-refusal", "Hang --timeout 2", "Loop --max-turns 2", "Loop --max-budget-usd 0.00001"].map(
      (line) => runCli(args(`${line} --cwd .`), elsewhere),
    ),
    runCli(args("Write --cwd ."), { ...elsewhere, env: cleanEnv() }),
    runCli(args("Write"), elsewhere),
  ]);
  expect(planned).toMatchObject({ code: 0, stdout: "Looked.\n# Steps\n" });
  expect(lastLine(planned)).toMatch(/^Nothing was changed\. To carry the plan out: longrein run --thread \S+ --server/);
  expect(late).toMatchObject({ code: 1, stderr: expect.stringContaining("Cancelled.\nTimed out after 2 s") });
  expect([looped.code, lastLine(looped)]).toEqual([1, expect.stringMatching(/^To go on.* --max-turns 100 /)]);
  expect(spent).toMatchObject({ code: 1, stderr: expect.stringContaining("budget_exceeded") });
  expect(keyless).toMatchObject({ code: 2, stderr: expect.stringContaining("LONGREIN_TOKEN") });
  expect(lost).toMatchObject({ code: 2, stderr: expect.stringContaining("--cwd") });

  const advice = /Waiting for a person: Write[\s\S]*approve (\S+) --server (\S+)\n/;
  const [, approvalId, server] = await waiting.waitFor(advice, "stderr");
  expect(server).toBe(new URL(url).href);
  await client.approvals.answer(approvalId, { decision: "approve" });
  expect(await waiting.done).toMatchObject({ code: 0, stdout: "Written.\n" });
  expect(existsSync(join(cwd, "a"))).toBe(true);
});
