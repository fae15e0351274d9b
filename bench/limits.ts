// Tries limits just under and far over, against the built server with a small heap: `tsx bench/limits.ts [PATTERN]`.
import { get } from "node:http";
import { BOX } from "./limits/box.js";
import type { Case } from "./limits/case.js";
import { COPIES } from "./limits/copies.js";
import { EGRESS } from "./limits/egress.js";
import { FILES } from "./limits/files.js";
import { FLOW_MACHINE } from "./limits/flow-machine.js";
import { FLOWS } from "./limits/flows.js";
import { MANAGED } from "./limits/managed.js";
import { CAPPED_HEAP, Probes } from "./limits/probes.js";
import { REQUESTS } from "./limits/requests.js";
import { RUNS } from "./limits/runs.js";
import { reply, script } from "./limits/script.js";
import { SERVICES } from "./limits/services.js";
import { SETTINGS } from "./limits/settings.js";
import { SETUP } from "./limits/setup.js";
import { TEAM } from "./limits/team.js";
import { TOOLS } from "./limits/tools.js";
import { Rig } from "./rig.js";

const CASES = [
  ...[REQUESTS, RUNS, TEAM, MANAGED, BOX, EGRESS, SERVICES],
  ...[SETTINGS, SETUP, FILES, COPIES, FLOWS, FLOW_MACHINE, TOOLS],
].flat();

async function startRig(): Promise<Rig> {
  const rig = await Rig.create(reply, { engines: { spare: 0 } });
  // The rig hands the model's variables to the server.
  Object.assign(rig.model.env, CAPPED_HEAP);
  return rig.start();
}

/** On a new connection, since the server may have closed a kept one while a large input was being made. */
function isAlive({ url }: Rig): Promise<boolean> {
  return new Promise((resolve) => {
    const asking = get(`${url}/health`, { agent: false }, (answer) => resolve(answer.resume().statusCode === 200));
    asking.on("error", () => resolve(false));
  });
}

let rig = await startRig();

/** Prints one line, and gives whether the size was treated as it should be. */
async function attempt([name, under, over, refusal, ask]: Case, side: "under" | "over"): Promise<boolean> {
  const size = side === "under" ? under : over;
  const via = new Probes(rig);
  Object.assign(script, { output: undefined });
  const answer = await ask(size, via).catch((error: unknown) => `No answer: ${error}`);
  const isRight = side === "over" ? refusal.test(answer) : answer.startsWith("2") && !refusal.test(answer);
  const lives = await isAlive(rig);
  const result = !lives ? "THE SERVER DIED" : isRight ? "ok" : `WRONG: ${answer.slice(0, 120)} … ${answer.slice(-200)}`;
  const figures = `${String(size).padStart(16)} ${via.waitedMs.toFixed(0).padStart(6)} ms`;
  console.log(`${name.padEnd(32)} ${side.padEnd(5)} ${figures}  ${result}`);
  if (!lives || via.needsReset) {
    await rig.close();
    rig = await startRig();
  }
  return isRight && lives;
}

try {
  const wanted = new RegExp(process.argv[2] ?? "");
  for (const each of CASES.filter(([name]) => wanted.test(name))) {
    for (const side of ["under", "over"] as const) if (!(await attempt(each, side))) process.exitCode = 1;
  }
} finally {
  await rig.close();
}
