import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../src/protocol/errors.js";
import { startScriptedModel } from "../../src/testing/index.js";
import { lastFaults } from "./aftermath.js";
import { type Evidence, faultsIn } from "./checks/index.js";
import { Deployment } from "./deployment.js";
import { seededDice } from "./dice.js";
import { markerPrefix } from "./jobs.js";
import { type Kill, Killer } from "./killer.js";
import { type Company, workLane } from "./lane.js";
import { readRequest, replyTo } from "./model.js";
import { straysIn, survivorsOf } from "./orphans.js";
import { STALL_MS } from "./patience.js";
import { Remote } from "./remote.js";
import type { Stage } from "./stage.js";
import type { State } from "./states.js";

export interface ChaosOptions {
  kills: number;
  seed: number;
  /** Those to deal the kills in. */
  states: readonly State[];
  /** How many users work at once. */
  lanes: number;
  /** An empty folder with a short path, for the home, the workspaces, the logs and the evidence of each fault. */
  folder: string;
  /** An empty Postgres database, for a server and two workers. Without one there is a server on SQLite. */
  databaseUrl?: string;
  onKill?(kill: Kill, number: number): void;
  onFault?(fault: string): void;
}

export interface ChaosReport {
  kills: Kill[];
  evidence: Evidence[];
  faults: string[];
}

function keepEvidence(folder: string, name: string, evidence: unknown): void {
  const json = JSON.stringify(evidence, (_key, value) => (value instanceof Map ? Object.fromEntries(value) : value));
  mkdirSync(join(folder, "faults"), { recursive: true });
  writeFileSync(join(folder, "faults", `${name}.json`), json);
}

/** Kills the built server, its workers and their engines while several users work, and reports every promise that broke. */
export async function runChaos(options: ChaosOptions): Promise<ChaosReport> {
  const { kills: total, seed, states, lanes, folder, databaseUrl } = options;
  const dice = seededDice(seed);
  const faults = new Set<string>();
  const evidence: Evidence[] = [];
  const onFault = (fault: string): void => {
    if (!faults.has(fault)) options.onFault?.(fault);
    faults.add(fault);
  };
  const judge = (each: Evidence): boolean => {
    const found = faultsIn(each);
    evidence.push(each);
    if (found.length > 0) keepEvidence(folder, `${each.job}-${each.kind}`, each);
    found.forEach(onFault);
    return found.length === 0;
  };

  const sightings: Stage["sightings"] = new Map();
  const model = await startScriptedModel(
    (request) => {
      const sighting = readRequest(request);
      sightings.set(sighting.job, [...(sightings.get(sighting.job) ?? []), sighting]);
      return replyTo(sighting, dice);
    },
    { strict: true },
  );
  const remote = await Remote.start(folder);
  const deployment = new Deployment({
    folder,
    modelEnv: model.env,
    remoteUrl: remote.url,
    lanes,
    databaseUrl,
    onFault,
  });
  const running: Stage["running"] = new Set();
  const drought = setTimeout(() => {
    onFault(`No state that lacks kills was reached in ${(2 * STALL_MS) / 1000} s.`);
    killer.stop();
  }, 2 * STALL_MS);
  const onKill = (kill: Kill, number: number): void => {
    drought.refresh();
    appendFileSync(join(folder, "kills.log"), `${JSON.stringify({ number, ...kill })}\n`);
    options.onKill?.(kill, number);
  };
  const killer = new Killer({ total, states, folder, deployment, dice, running, onKill, onFault });
  remote.onPush = async (branch): Promise<void> => {
    const run = [...running].find(({ job }) => branch.startsWith(markerPrefix(job)));
    await run?.offer("push", () => run.isOpen(branch));
  };

  const stage: Stage = { deployment, remote, killer, dice, running, sightings, judge };
  const company: Company = { playing: new Set(), kept: [], deletedCopies: [], onFault };
  try {
    await Promise.all(Array.from({ length: lanes }, (_, lane) => workLane(stage, company, lane)));
    clearTimeout(drought);
    await killer.calm;
    for await (const fault of lastFaults(stage, company)) onFault(fault);
  } catch (error) {
    onFault(`The last checks could not be made: ${messageOf(error)}`);
  } finally {
    clearTimeout(drought);
    killer.stop();
    for (const orphan of [...(await survivorsOf(await deployment.stop())), ...(await straysIn(folder))])
      onFault(`${orphan} outlived Longrein.`);
    remote.close();
    await model.close();
  }
  if (model.refusals.length > 0) keepEvidence(folder, "refusals", model.refusals);
  for (const { message } of model.refusals) onFault(`The API would refuse a request: ${message}`);
  for (const state of states) if (killer.plentyOf(state) === 0) onFault(`No kill fell in the state "${state}".`);
  return { kills: killer.kills, evidence, faults: [...faults] };
}
