import { type Case, files, KiB, kept, MiB, nested, objects, repeat, times, x } from "./case.js";
import type { Probes } from "./probes.js";
import { script } from "./script.js";
import type { Files } from "./zip.js";

const flow = (steps: number, step: object = {}, more: object = {}): Files => ({
  ".longrein/flows/a.yaml": JSON.stringify({
    key: "a",
    title: "A",
    steps: times(steps, (i) => ({ id: `s${i}`, role: "Work.", ...step })),
    ...more,
  }),
});
const routes = (count: number): object => ({
  kind: "branch",
  branches: Object.fromEntries(times(count, (i) => [`r${i}`, null])),
});
const HANDOFF = { step_id: "a", flow_key: "a", run_id: "a", status: "VERIFIED", summary: "Done.", confidence: 1 };

/** Runs a flow of one step to its end. The model gives `handoff` each time it is asked. */
async function runStep(via: Probes, step: object, handoff: object = {}, value = "A"): Promise<string> {
  script.output = { ...HANDOFF, ...handoff };
  const written = { key: "a", inputs: { a: {} }, steps: [{ id: "a", role: "Work.", ...step }] };
  const started = await via.http("POST /flow-runs", { flow: written, workingDirectory: "app", inputs: { a: value } });
  if (!started.startsWith("2")) return started;
  for (;;) {
    const answer = await via.http(`GET /flow-runs/${JSON.parse(started.slice(4)).flowRunId}`);
    const { status, error, steps } = JSON.parse(answer.slice(4));
    if (status !== "running")
      return status === "completed" ? `200 ${JSON.stringify(steps)}` : `${status} ${error?.message}`;
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
}

// biome-ignore format: one case a line
export const FLOWS: Case[] = [
  ["flow: file", 128 * KiB - 999, 300 * MiB, /over the limit/, (n, via) => via.read("/flows", files(1, () => [".longrein/flows/a.yaml", `${Object.values(flow(1))[0]}\n#${x(n)}`]))],
  ["flow: dense YAML", 1, 43_000, /a\.yaml:\d/, (n, via) => via.read("/flows", n > 1 ? { ".longrein/flows/a.yaml": `steps: ${objects(n)}` } : flow(1))],
  ["flow: deep YAML", 1, 60_000, /a\.yaml:\d/, (n, via) => via.read("/flows", n > 1 ? { ".longrein/flows/a.yaml": `steps: ${nested(n)}` } : flow(1))],
  ["flow: steps", 100, 3000, /at most 100 steps/, (n, via) => via.read("/flows", flow(n))],
  ["flow: role", 50_000, 120_000, /role: .*50000/, (n, via) => via.read("/flows", flow(1, { role: x(n) }))],
  ["flow: verify", 10_000, 120_000, /verify: .*10000/, (n, via) => via.read("/flows", flow(1, { verify: x(n) }))],
  ["flow: inputs", 20, 5000, /at most 20/, (n, via) => via.read("/flows", flow(1, {}, { inputs: Object.fromEntries(times(n, (i) => [`i${i}`, {}])) }))],
  ["flow: files", 200, 5000, /first 200/, (n, via) => via.read("/flows", files(n, (i) => [`.longrein/flows/f${i}.yaml`, `key: f${i}\ntitle: A\nsteps: [{ id: a, role: Work. }]`]))],
  ["flow: unfinished runs", 1000, 10_000, /1000 flow runs are unfinished/, (n, via) => repeat(n, () => via.http("POST /flow-runs", { flow: { key: "a", steps: [{ id: "a", role: "Hold" }] }, workingDirectory: "app" })).finally(() => via.reset())],
  ["flow: routes", 100, 5000, /at most 100 routes/, (n, via) => via.read("/flows", flow(1, { routing: routes(n) }))],
  ["flow: attempts", 100, 1e15, /max_attempts: .*100/, (n, via) => via.read("/flows", flow(1, { verify: "true", max_attempts: n }))],
  ["flow: iterations", 100, 1e15, /max_iterations: .*100/, (n, via) => via.read("/flows", flow(1, { routing: { kind: "microloop", loop_target: "s0", max_iterations: n } }))],
  ["flow: title", 120, 120_000, /title: .*120/, (n, via) => via.read("/flows", flow(1, {}, { title: x(n) }))],
  ["flow: description", 2000, 120_000, /description: .*2000/, (n, via) => via.read("/flows", flow(1, {}, { description: x(n) }))],
  ["flow: input's description", 1000, 120_000, /description: .*1000/, (n, via) => via.read("/flows", flow(1, {}, { inputs: { a: { description: x(n) } } }))],
  ["flow: tools", 200, 15_000, /tools: /, (n, via) => via.read("/flows", flow(1, { tools: times(n, () => "Read") }))],
  ["flow: verify's time", 600, 1e15, /verify_timeout_seconds: .*600/, (n, via) => via.read("/flows", flow(1, { verify: "true", verify_timeout_seconds: n }))],
  ["flow: input", 20_000, 7 * MiB, /inputs.*20000/, (n, via) => runStep(via, {}, {}, x(n))],
  ["flow: handoff's summary", 2000, MiB, /no valid handoff/, (n, via) => runStep(via, {}, { summary: x(n) })],
  ["flow: handoff's notes", 20_000, MiB, /no valid handoff/, (n, via) => runStep(via, {}, { notes_for_next_step: x(n) })],
  ["flow: handoff's list", 1000, 100_000, /no valid handoff/, (n, via) => runStep(via, {}, { artifacts: times(n, () => "a") })],
  ["flow: handoff's item", 4096, MiB, /no valid handoff/, (n, via) => runStep(via, {}, { artifacts: [x(n)] })],
  ["flow: brief", 9, 4166, /characters left out/, async (n, via) => {
    const asked = via.rig.model.requests.length;
    return `${(await runStep(via, { role: "{{inputs.a}}".repeat(n) }, {}, "€".repeat(20_000))).slice(0, 4)}${via.rig.model.requests[asked]?.prompt}`;
  }],
  ["flow: verify's output", 7900, 500 * MiB, /Kept 79\d\d\./, async (n, via) => {
    const answer = await runStep(via, { verify: `head -c ${n} /dev/zero | tr '\\0' x` });
    return kept(/x{100,}/.exec(answer)?.[0].length ?? 0, n);
  }],
];
