import type { Firing } from "../../../src/protocol/automations.js";
import type { Run } from "../../../src/protocol/runs.js";
import type { Faults } from "./events.js";

/** All that came of an automation that was set off once, by its time or by a delivery that was sent several times. */
export interface FiringEvidence {
  kind: "firing";
  job: string;
  /** The firing that each answer to the delivery named. */
  receipts: (string | undefined)[];
  firings: Firing[];
  threads: number;
  runs: Pick<Run, "runId" | "status">[];
}

export function* firingFaults({ receipts, firings, threads, runs }: FiringEvidence): Faults {
  const [[firing], [run]] = [firings, runs];
  if (firings.length !== 1) yield `it fired ${firings.length} times`;
  if (threads !== 1 || runs.length !== 1) yield `its firing made ${threads} threads and ${runs.length} runs`;
  if (receipts.some((id) => id !== firing?.firingId)) yield "a delivery was answered with another firing";
  if (firing?.runId !== run?.runId || firing?.status !== run?.status)
    yield `its firing is ${firing?.status} with the run ${firing?.runId}, and the run ${run?.runId} is ${run?.status}`;
}
