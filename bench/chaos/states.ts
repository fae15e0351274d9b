export type Victim = "engine" | "server" | "worker";

interface Aiming {
  /** Its part of the kills. A state in which only the server can be killed has less, since that costs the most time. */
  weight: number;
  /** How long after the state begins the kill may come. */
  longestDelayMs: number;
  /** By default mostly the thread's engine, and otherwise the server or the thread's worker. */
  only?: "engine" | "server" | "member";
}

/** What is going on when a kill falls. */
export const STATES = {
  streaming: { weight: 2.5, longestDelayMs: 80 },
  tool: { weight: 2.5, longestDelayMs: 200 },
  result: { weight: 2.5, longestDelayMs: 30 },
  pending: { weight: 2.5, longestDelayMs: 400 },
  parked: { weight: 0.7, longestDelayMs: 20, only: "member" },
  answered: { weight: 2.5, longestDelayMs: 40 },
  resuming: { weight: 2.5, longestDelayMs: 800 },
  spare: { weight: 1, longestDelayMs: 100, only: "engine" },
  "server in a box": { weight: 2, longestDelayMs: 200 },
  push: { weight: 3, longestDelayMs: 60 },
  "client tool": { weight: 3, longestDelayMs: 100 },
  subagent: { weight: 3, longestDelayMs: 150 },
  rewind: { weight: 1, longestDelayMs: 0, only: "server" },
  apply: { weight: 1, longestDelayMs: 0, only: "server" },
  firing: { weight: 1, longestDelayMs: 80, only: "server" },
  deletion: { weight: 0.5, longestDelayMs: 150, only: "server" },
} satisfies Record<string, Aiming>;

export type State = keyof typeof STATES;

export const ALL_STATES = Object.keys(STATES).filter((name): name is State => name in STATES);

export const aimingAt = (state: State): Aiming => STATES[state];
