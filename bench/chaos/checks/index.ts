import { callFaults } from "./calls.js";
import { type ChangeEvidence, changeFaults } from "./change.js";
import { type FiringEvidence, firingFaults } from "./firing.js";
import { endingFaults, logFaults, type RunEvidence, requestFaults, serverFaults } from "./run.js";

export type Evidence = RunEvidence | ChangeEvidence | FiringEvidence;

function check(evidence: Evidence): Iterable<string> {
  if (evidence.kind === "change") return changeFaults(evidence);
  if (evidence.kind === "firing") return firingFaults(evidence);
  return [logFaults, endingFaults, callFaults, requestFaults, serverFaults].flatMap((each) => [...each(evidence)]);
}

/** Every promise that was broken, each said once. */
export function faultsIn(evidence: Evidence): string[] {
  return [...new Set(check(evidence))].map((fault) => `${evidence.job}: ${fault}`);
}
