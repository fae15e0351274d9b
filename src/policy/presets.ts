import type { Tier } from "../protocol/tiers.js";
import type { Kind } from "./findings.js";

export interface Preset {
  /** A kind that is left out gets the policy's default. */
  tiers: Partial<Record<Kind, Tier>>;
  default: Tier;
}

function all(tier: Tier, ...kinds: Kind[]): Preset["tiers"] {
  return Object.fromEntries(kinds.map((kind) => [kind, tier]));
}

/** What holds in every policy, even a file that extends nothing. */
export const FLOOR: Preset = {
  default: "confirm",
  tiers: { forbidden: "forbidden", question: "confirm", client: "autonomous" },
};

const careful: Preset = {
  default: "confirm",
  tiers: {
    ...FLOOR.tiers,
    ...all("autonomous", "read", "assist", "recall", "remember"),
    ...all("confirm", "secret", "risky"),
  },
};

const standard: Preset = {
  default: "confirm",
  tiers: {
    ...careful.tiers,
    ...all("autonomous", "edit", "shell-read", "shell-sandboxed", "network-allowed"),
    ...all("confirm", "shell-unsandboxed", "network"),
  },
};

const trusting: Preset = {
  default: "autonomous",
  tiers: { ...standard.tiers, ...all("autonomous", "secret", "risky", "shell-unsandboxed", "network") },
};

const robot: Preset = {
  default: "confirm",
  tiers: {
    ...FLOOR.tiers,
    ...all("autonomous", "robot-move", "recall", "assist"),
    ...all("notify", "robot-speak", "remember"),
    ...all("confirm", "robot-sense"),
    ...all("forbidden", "read", "edit", "secret", "risky", "shell-read", "shell-sandboxed", "shell-unsandboxed"),
  },
};

export const PRESETS: ReadonlyMap<string, Preset> = new Map(Object.entries({ careful, standard, trusting, robot }));
