import type { Evidence } from "./checks/index.js";
import type { Deployment } from "./deployment.js";
import type { Dice } from "./dice.js";
import type { Killer } from "./killer.js";
import type { Sighting } from "./model.js";
import type { Remote } from "./remote.js";
import type { WatchedRun } from "./watched-run.js";

/** What all the lanes share. */
export interface Stage {
  deployment: Deployment;
  remote: Remote;
  killer: Killer;
  dice: Dice;
  /** The runs whose end their client has not seen. */
  running: Set<WatchedRun>;
  /** By job. */
  sightings: Map<string, Sighting[]>;
  /** Checks it and reports its faults. False if it has any. */
  judge(evidence: Evidence): boolean;
}
