import { join } from "node:path";
import { expect, it } from "vitest";
import { scratchFolder } from "../../../test/support/scratch.js";
import { TOOLS } from "../../runtime/tools/index.js";
import { listFlows, parseFlow } from "./catalogue.js";
import { resolveInputs } from "./inputs.js";
import { loadFlow } from "./load.js";

const load = (text: string) => loadFlow(join(scratchFolder({ "f.yaml": text }), "f.yaml"));
/** The first step is on line 3. */
const flowOf = (...steps: string[]) =>
  `key: demo\nsteps:\n${steps.map((step) => `  - { role: Go., ${step} }\n`).join("")}`;

it("spells out the defaults, in a form that is itself a valid flow", () => {
  const flow = load(flowOf("id: a, tools: [read, LS]", "id: b, routing: { kind: microloop, loop_target: a }"));
  expect(flow.steps).toEqual([
    { id: "a", role: "Go.", tools: ["Read", "ListDir"], routing: { kind: "linear", next: "b" } },
    {
      id: "b",
      role: "Go.",
      routing: {
        kind: "microloop",
        next: null,
        loop_target: "a",
        loop_condition_field: "status",
        loop_success_values: ["VERIFIED"],
        max_iterations: 5,
      },
    },
  ]);
  expect(parseFlow(JSON.parse(JSON.stringify(flow)), TOOLS)).toEqual(flow);
});

it("reads a file with a byte-order mark and CRLF like a clean one", () => {
  const text = flowOf("id: 1, verify: true");
  expect(load(`\ufeff${text.replaceAll("\n", "\r\n")}`)).toEqual(load(text));
});

it("reads a number in quotes as the number", () => {
  expect(load(flowOf('id: a, max_turns: "7"')).steps[0].max_turns).toBe(7);
});

it("takes a loop to a later step that leads back", () => {
  const review = "id: review, routing: { kind: microloop, loop_target: fix, next: end }";
  expect(load(flowOf(review, "id: fix, routing: { next: review }")).steps).toHaveLength(2);
});

it.each([
  [["id: a", "id: b, tool: [Read]"], /f\.yaml:4: .*unknown key "tool"/],
  [["id: a, routing: { kind: linear, max_iterations: 2 }"], /:3: .*unknown key "max_iterations"/],
  [["id: a, routing: { kind: spiral }"], /:3: .*linear, microloop or branch/],
  [["id: a, tools: [Teleport]"], /:3: step "a": unknown tool "Teleport"/],
  [["id: a, tools: "], /:3: .*tools: must be a list/],
  [["id: a, verify: "], /:3: .*verify: is missing/],
  [["id: a", "id: a"], /:4: duplicate step id "a"/],
  [["id: ../a"], /:3: .*letters, digits/],
  [["id: a, routing: { next: z }"], /:3: step "a": unknown target "z"/],
  [["id: a, routing: { kind: branch, branches: { x: z } }"], /:3: step "a": unknown target "z"/],
  [["id: a, routing: { kind: microloop, loop_target: z }"], /:3: step "a": unknown target "z"/],
  [["id: a, routing: { next: c }", "id: b", "id: c"], /:4: step "b" is unreachable/],
  [["id: a", "id: b, routing: { next: a }"], /:4: step "b" closes an unbounded cycle: b → a → b/],
  [["id: a, routing: { kind: branch, branches: { again: a, out: end } }"], /:3: .*unbounded cycle: a → a/],
  [["id: a, routing: { kind: microloop, loop_target: b }", "id: b"], /:3: .*never leads back/],
  [["id: a, routing: { kind: microloop, loop_target: a, max_iterations: 0 }"], /:3: .*max_iterations/],
  [["id: a, routing: { kind: microloop, loop_target: a, loop_success_values: [OK] }"], /:3: .*never "OK"/],
  [['id: a, verify: "echo {{inputs.x}}"'], /:3: .*\$INPUT_X/],
])("refuses %j", (steps, message) => {
  expect(() => load(flowOf(...steps))).toThrow(message);
});

it("takes a check, a role and a default as they were typed", () => {
  const text =
    "key: a\ninputs:\n  v: { default: 1.10 }\nsteps:\n  - id: a\n    role: Please fix #12 today\n    tools: Read, Grep\n    model:\n    verify: ! grep -q TODO a.txt # none left";
  expect(load(text)).toMatchObject({
    inputs: { v: { default: "1.10" } },
    steps: [{ role: "Please fix #12 today", tools: ["Read", "Grep"], verify: "! grep -q TODO a.txt" }],
  });
});

it("starts no flow whose check would have nothing to do", () => {
  const shipped = loadFlow("implement-test-review");
  expect(() => resolveInputs(shipped, { task: "  " })).toThrow(/"task", which is blank/);
  expect(() => resolveInputs(shipped, { task: "Go.", test_command: "" })).toThrow(/"test_command", which is blank/);
  expect(() => resolveInputs(shipped, { task: "Go.", test_command: "# none" })).toThrow(/would run nothing/);
  const checkedBy = (verify) =>
    parseFlow({ key: "a", inputs: { more: { default: "" } }, steps: [{ id: "a", role: "Go.", verify }] }, TOOLS);
  for (const verify of ['bash -c "$INPUT_MORE"', "$INPUT_MOER", "# later"])
    expect(() => resolveInputs(checkedBy(verify)), verify).toThrow(/would run nothing/);
  expect(resolveInputs(checkedBy("pytest $INPUT_MORE"))).toEqual({ more: "" });
  expect(resolveInputs(loadFlow("audit"), { focus: "" })).toEqual({ focus: "" });
});

it("stops reading a folder's flows once they have taken too much work", () => {
  const files = Array.from({ length: 4 }, (_, n) => [
    `.longrein/flows/${n}.yaml`,
    `${flowOf("id: a").replace("demo", `f${n}`)}${"\n".repeat(120_000)}`,
  ]);
  const { items, problems } = listFlows(scratchFolder(Object.fromEntries(files)), TOOLS);
  expect(items.map(({ key }) => key).slice(0, 3)).toEqual(["f0", "f1", "audit"]);
  expect(problems).toEqual(Array(2).fill(expect.stringContaining("too much YAML")));
});

it("gives the audit no tool that can change a file", () => {
  const { steps } = loadFlow("audit");
  expect(new Set(steps.flatMap(({ tools = ["every tool"], verify }) => (verify ? ["Bash"] : tools)))).toEqual(
    new Set(["Read", "Grep", "Glob", "ListDir"]),
  );
});

it("warns of what a flow seems to say and does not, at its line", () => {
  const text =
    'key: a\ninputs: { task: {} }\nsteps:\n  - id: a\n    role: Do {{ task }} in {{ vue }}\n    verify: grep "$INPUT_TSAK" a\n  - id: b\n    role: Go.\n    verify_timeout_seconds: 5';
  expect(listFlows(scratchFolder({ ".longrein/flows/a.yaml": text }), TOOLS).warnings).toEqual([
    expect.stringMatching(/a\.yaml:5: .*Write \{\{inputs\.task\}\}/),
    expect.stringMatching(/a\.yaml:6: .*no input sets \$INPUT_TSAK/),
    expect.stringMatching(/a\.yaml:9: .*no effect without verify/),
  ]);
  expect(listFlows(undefined, TOOLS).warnings).toBeUndefined();
});
